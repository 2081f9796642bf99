/* `ps`: a container's pids, or the rows for them of the host's ps. */
#include <spawn.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "commands/command.h"

static const struct flag flags[] = {
	{"format", 'f', FLAG_TEXT, 0, "table|json", "how to print"},
	{0},
};

static int spawn_with_output(const struct strings *args, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return code;
	code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!code)
		code = posix_spawnp(pid, args->items[0], &actions, NULL, (char *const *)args->items,
				    environ);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

static int run_host_ps(struct invocation *call, struct text *output, struct error *err)
{
	struct strings args = text_split(call->arena, call->args.count > 1 ? "ps" : "ps -ef", " ");
	int result;
	int ends[2];
	pid_t pid = -1;

	for (size_t i = 1; i < call->args.count; i++)
		if (i > 1 || !text_equal(call->args.items[i], "--"))
			strings_add(call->arena, &args, call->args.items[i]);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "make a pipe");
	errno = spawn_with_output(&args, ends[1], &pid);
	fd_close(&ends[1]);
	if (errno) {
		fd_close(&ends[0]);
		return fail_errno(err, "run ps");
	}
	result = file_read_fd(ends[0], 256 * MIB, output, err);
	fd_close(&ends[0]);
	return process_reap(pid) != 0 && result == 0 ? fail(err, "ps failed") : result;
}

static int print_table(struct invocation *call, const struct ids *pids, struct error *err)
{
	struct text output = {.arena = call->arena};
	struct strings lines;
	struct strings titles;
	size_t column = 0;

	if (run_host_ps(call, &output, err) < 0)
		return -1;
	lines = text_lines(call->arena, text_string(&output));
	titles = text_split(call->arena, lines.count ? lines.items[0] : "", " \t");
	while (column < titles.count && !text_equal(titles.items[column], "PID"))
		column++;
	if (column == titles.count)
		return fail(err, "couldn't find PID field in ps output");
	FOR_EACH(line, &lines) {
		struct strings cells = text_split(call->arena, *line, " \t");
		uint32_t pid;

		if (line == lines.items ||
		    (column < cells.count && parse_u32(cells.items[column], &pid) &&
		     ids_contain(pids, pid)))
			puts(text_printable(call->arena, *line));
	}
	return 0;
}

static int run(struct invocation *call, struct error *err)
{
	static const struct json_type pids_type = JSON_LIST(json_u32);
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	int json = format_is_json(*(const char **)call->options, "table", err);
	struct ids pids = {0};

	if (json < 0 || invocation_container(call, CONTAINER_READ, &container, err) < 0 ||
	    cgroup_processes(call->arena, &container.summary.cgroup, &pids, err) < 0)
		return -1;
	if (!json)
		return print_table(call, &pids, err);
	puts(pids.count ? json_encode_text(call->arena, &pids_type, &pids, NULL).data : "null");
	return 0;
}

const struct command ps_command = {
	.name = "ps",
	.arguments = "ID [PS OPTION...]",
	.summary = "list a container's processes",
	.flags = flags,
	.options_size = sizeof(const char *),
	.order = FLAGS_FIRST,
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.parsed_output = true,
	.run = run,
};
