#include "survey/running.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"

#define TASKS "io.containerd.runtime.v2.task"
#define MAX_COMMAND_LINE (64 * KIB)

struct search {
	struct arena *arena;
	struct census *census;
	struct strings shims;  /* their pids */
	struct strings states; /* containerd's directories of state */
};

/* A short file's first line, or NULL. */
static const char *read_line(struct arena *arena, const char *directory, const char *name)
{
	AUTO_FREE struct arena scratch = {0};
	struct text text = {.arena = &scratch};
	struct error absent;

	if (file_read(AT_FDCWD, arena_printf(&scratch, "%s/%s", directory, name), 4 * KIB, &text,
		      &absent) < 0 ||
	    !text.length)
		return NULL;
	return arena_copy(arena, text.data, strcspn(text.data, "\n"));
}

/* A field of /proc/PID/status, or "". The kernel escapes the one that a process chooses. */
static const char *status_field(struct arena *arena, const char *pid, const char *field)
{
	struct text status = {.arena = arena};
	struct error gone;
	const char *line;

	if (file_read(AT_FDCWD, arena_printf(arena, "/proc/%s/status", pid), MIB, &status, &gone) <
	    0)
		return "";
	line = strstr(text_string(&status), arena_printf(arena, "\n%s:\t", field));
	line = line ? line + strlen(field) + strlen("\n:\t") : "";
	return arena_copy(arena, line, strcspn(line, "\n"));
}

/* Whether `pid` is a live child of one of the supervisors, and so not one that was used again. */
static bool take_pid(struct arena *arena, const char *pid, const struct strings *supervisors,
		     struct running *found)
{
	AUTO_FREE struct arena scratch = {0};
	uint32_t number;

	if (!pid || !parse_u32(pid, &number) || number > INT32_MAX ||
	    status_field(&scratch, pid, "State")[0] == 'Z')
		return false;
	found->pid = (pid_t)number;
	found->supervisor = arena_strdup(arena, status_field(&scratch, pid, "PPid"));
	return strings_contain(supervisors, found->supervisor);
}

static struct strings read_command_line(struct arena *arena, const char *pid)
{
	struct text text = {.arena = arena};
	struct strings words = {0};
	struct error gone;

	if (file_read(AT_FDCWD, arena_printf(arena, "/proc/%s/cmdline", pid), MAX_COMMAND_LINE,
		      &text, &gone) == 0)
		for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
			strings_add(arena, &words, text.data + at);
	return words;
}

static const char *option_value(struct arena *arena, const struct strings *words,
				const char *option)
{
	for (size_t i = 1; i + 1 < words->count; i++)
		if (text_equal(words->items[i], option))
			return arena_strdup(arena, words->items[i + 1]);
	return NULL;
}

static void add_conmon(struct search *search, const char *pid, const struct strings *words)
{
	struct arena *arena = search->arena;
	const char *pid_file = option_value(arena, words, "-p");
	const char *runtime = option_value(arena, words, "-r");
	struct running found = {
		.engine = "podman", /* or CRI-O, which its config tells */
		.id = option_value(arena, words, "-c"),
		.bundle = option_value(arena, words, "-b"),
		.name = option_value(arena, words, "-n"),
		.runtime = runtime ? path_name(runtime) : NULL,
	};

	if (!found.id || !found.bundle || !pid_file || strings_contain(words, "-e") ||
	    strings_contain(words, "--exec"))
		return;
	if (take_pid(arena, read_line(arena, "", pid_file), &(struct strings){&pid, 1}, &found))
		*list_add(arena, search->census) = found;
}

/* A shim works in STATE/PLUG-IN/NAMESPACE/ID. One serves a whole pod, so all of STATE is searched.
 */
static void add_shim(struct search *search, const char *pid)
{
	struct arena *arena = search->arena;
	const char *path = link_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%s/cwd", pid));

	for (int up = 0; path && up < 3; up++)
		path = path_parent(arena, path);
	strings_add(arena, &search->shims, pid);
	if (path && !strings_contain(&search->states, path))
		strings_add(arena, &search->states, path);
}

static void pass_over(struct search *search, uid_t user)
{
	FOR_EACH(known, &search->census->other_users)
		if (*known == user)
			return;
	*list_add(search->arena, &search->census->other_users) = user;
}

/* Any user can start a set-uid one, such as sudo, under a name of their choice. */
static bool runs_plain_program(struct arena *arena, const char *pid)
{
	struct stat status;

	return stat(arena_printf(arena, "/proc/%s/exe", pid), &status) == 0 &&
	       !(status.st_mode & S_ISUID);
}

/*
 * A container may share the host's pids and its root, but has no CAP_SYS_ADMIN unless it makes a
 * user namespace. A rootless engine has it only in one.
 */
static bool could_run_containers(struct arena *arena, const char *pid)
{
	const char *users =
		link_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%s/ns/user", pid));

	return strtoull(status_field(arena, pid, "CapEff"), NULL, 16) >> CAP_SYS_ADMIN & 1 &&
	       (geteuid() || text_equal(users, link_read(arena, AT_FDCWD, "/proc/self/ns/user")));
}

/* Any process can call itself conmon. Only one of the caller's own, outside every container, is
 * believed. */
static void look_at_process(struct search *search, const char *pid)
{
	AUTO_FREE struct arena arena = {0};
	const struct strings words = read_command_line(&arena, pid);
	const char *program = words.count ? path_name(words.items[0]) : "";
	uint32_t user;

	if (!text_equal(program, "conmon") && !text_equal(program, "crio-conmon") &&
	    !text_after(program, "containerd-shim-"))
		return;
	if (!text_equal(status_field(&arena, pid, "NSpid"), pid))
		return;
	user = (uint32_t)strtoul(status_field(&arena, pid, "Uid"), NULL, 10);
	if (user != geteuid())
		pass_over(search, user);
	if (user != geteuid() || !could_run_containers(&arena, pid) ||
	    !runs_plain_program(&arena, pid))
		return;
	if (text_after(program, "containerd-shim-"))
		add_shim(search, pid);
	else
		add_conmon(search, pid, &words);
}

/*
 * The stock shim records its runtime, unless that is the default. Another shim stands for its own.
 * Since containerd 2, only a pod's first container names the shim, and the others name that one.
 */
static const char *runtime_of_task(struct arena *arena, const char *bundle)
{
	const char *program = path_name(read_line(arena, bundle, "runtime") ?: "");
	const char *pod = read_line(arena, bundle, "sandbox");
	const char *first = pod ? arena_printf(arena, "%s/../%s", bundle, path_name(pod)) : bundle;
	const char *shim = path_name(read_line(arena, first, "shim-binary-path") ?: "");
	const char *kind = text_after(shim, "containerd-shim-");

	if (*program && (!kind || text_after(kind, "runc-")))
		return program;
	return kind && strrchr(kind, '-')
		       ? arena_copy(arena, kind, (size_t)(strrchr(kind, '-') - kind))
		       : NULL;
}

static void add_task(struct search *search, const char *namespace, const char *bundle)
{
	struct arena *arena = search->arena;
	const char *pid = read_line(arena, bundle, "init.pid");
	struct running found = {
		.engine = text_equal(namespace, "moby")	    ? "docker"
			  : text_equal(namespace, "k8s.io") ? "kubernetes"
							    : "containerd",
		.id = path_name(bundle),
		.bundle = bundle,
		.runtime = runtime_of_task(arena, bundle),
	};

	if (text_equal(found.engine, "containerd"))
		found.name = arena_printf(arena, "%s/%s", namespace, found.id);
	if ((!pid || take_pid(arena, pid, &search->shims, &found)) &&
	    access(arena_printf(arena, "%s/config.json", bundle), F_OK) == 0)
		*list_add(arena, search->census) = found;
}

/* A directory that is gone belonged to a container that has just ended. */
static int list_present(struct arena *arena, const char *path, struct strings *names,
			struct error *err)
{
	if (directory_list(arena, AT_FDCWD, path, names, err) == 0)
		return 0;
	*names = (struct strings){0};
	return err->code == ENOENT || err->code == ENOTDIR ? 0 : -1;
}

static int add_tasks(struct search *search, const char *state, struct error *err)
{
	struct arena *arena = search->arena;
	struct strings namespaces, ids;

	if (list_present(arena, arena_printf(arena, "%s/" TASKS, state), &namespaces, err) < 0)
		return -1;
	FOR_EACH(namespace, &namespaces) {
		const char *directory = arena_printf(arena, "%s/" TASKS "/%s", state, *namespace);

		if (list_present(arena, directory, &ids, err) < 0)
			return -1;
		FOR_EACH(id, &ids)
			if (**id != '.') /* containerd is deleting it */
				add_task(search, *namespace,
					 arena_printf(arena, "%s/%s", directory, *id));
	}
	return 0;
}

int running_find(struct arena *arena, struct census *census, struct error *err)
{
	struct search search = {arena, census};
	struct strings names;

	if (directory_list(arena, AT_FDCWD, "/proc", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (parse_u32(*name, &(uint32_t){0}))
			look_at_process(&search, *name);
	FOR_EACH(state, &search.states)
		if (add_tasks(&search, *state, err) < 0)
			return -1;
	return 0;
}
