/*
 * redoubt-serve: jobs and workspaces over HTTP.
 *
 *     common/   what both sides know: settings, languages, and the protocol between them
 *     root/     the master and its workers, the usher and its clerks, and the front's jail
 *     inside/   the program that does a client's file operations, in a workspace
 *     stdio/    `redoubt-serve mcp`, which passes MCP on to a service of its own
 *
 * The other folders are the front, the unprivileged process. Each uses only those above it:
 *
 *     store/    the jobs and their results, in SQLite
 *     queue/    a job's way from its submission to its result; it knows no HTTP
 *     fibers/   functions that seem to block, run by turns
 *     core/     workspaces, with their commands, files and snapshots; it knows no HTTP
 *     interpreter/  Python and JavaScript that keep their variables, in a workspace
 *     http/     connections, bodies and answers; it knows no route
 *     api/      the routes, and who may call them
 *     e2b/      E2B's protocol
 *     mcp/      MCP's tools
 *     ports/    requests for the servers that run in workspaces
 *     front/    the loop that drives them all
 *
 * docs/service-architecture.md is the longer tour.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/logger.h"
#include "serve/front/front.h"
#include "serve/root/jail.h"
#include "serve/root/listener.h"
#include "serve/root/master.h"
#include "serve/root/state_directory.h"
#include "serve/root/subgroup.h"
#include "serve/root/usher.h"
#include "serve/root/visibility.h"
#include "serve/stdio/bridge.h"

static _Noreturn void on_no_memory(void)
{
	static const char line[] = "out of memory\n";

	fd_write_all(STDERR_FILENO, line, sizeof(line) - 1);
	container_abandon();
	_exit(1);
}

/* The secrets are read after the fork, so that no root process and no sandbox ever holds them. */
static _Noreturn void become_front(struct arena *arena, struct front_plan *plan,
				   struct state_directory *state)
{
	struct error err;

	fd_close(&state->directory);
	languages_release_images(plan->languages);
	setsid();
	umask(077);
	if (front_equip(arena, plan, &err) < 0 || jail_enter(state->store, &err) < 0 ||
	    front_run(arena, plan, &err) < 0) {
		logger_fatal(err.text);
		_exit(1);
	}
	_exit(0);
}

/* Takes the front's descriptors. */
static int split(struct arena *arena, struct master_plan *master, struct front_plan *front,
		 struct state_directory *state, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "connect to the front");
	master->front = fork();
	if (master->front < 0)
		return fail_errno(err, "start the front");
	if (master->front == 0) {
		close(ends[0]);
		front->channel = ends[1];
		become_front(arena, front, state);
	}
	close(ends[1]);
	close(front->listener);
	close(front->usher);
	master->channel = ends[0];
	master->spool = state->directory;
	master->lock = state->lock;
	return master_run(master, err);
}

static int check_host(struct arena *arena, const struct service_config *config,
		      struct languages *languages, struct templates *templates, char **argv,
		      struct error *err)
{
	bool remapped = true;
	struct runtime runtime;

	if (runtime_init(arena, &runtime, err) < 0)
		return -1;
	if (!runtime.host.privileged)
		return fail_code(err, EPERM, "redoubt-serve must be started as root");
	if (languages_load(arena, config, languages, err) < 0 ||
	    templates_load(arena, config, templates, err) < 0)
		return -1;
	FOR_EACH(language, languages)
		remapped &= language->policy.remap;
	FOR_EACH(template, templates)
		remapped &= template->policy.remap;
	runtime.argv = argv;
	return runtime_protect_binary(&runtime, remapped, err);
}

/* Workers open the log for each line. A path that cannot work is better found out now. */
static int find_audit_log(struct arena *arena, const struct service_config *config,
			  const char **path, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	struct settings settings;
	char here[PATH_MAX];

	if (settings_load(arena, &settings, err) < 0)
		return -1;
	*path = config->audit_log ? config->audit_log : settings.audit_log;
	if (!*path)
		return config->audit_code ? fail(err, "--audit-code needs --audit-log") : 0;
	if (!getcwd(here, sizeof(here)))
		return fail_errno(err, "find the working directory");
	*path = path_absolute(arena, here, *path);
	fd = directory_open_or_make(path_parent(arena, *path), 0700, err);
	return fd < 0 ? fail_context(err, "audit log %s", *path) : 0;
}

static int find_state(struct arena *arena, struct clerk_plan *plan, struct error *err)
{
	char state[PATH_MAX];

	if (!realpath(plan->config->state, state))
		return fail_errno(err, "--state %s", plan->config->state);
	plan->state = arena_strdup(arena, state);
	return 0;
}

static int open_log(const struct service_config *config, struct error *err)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0)
		return fail_errno(err, "open /dev/null");
	if (logger_open(config->log, config->log_format, config->debug, err) < 0)
		return -1;
	logger_never_wait();
	return 0;
}

static int serve(struct arena *arena, const struct service_config *config, char **argv,
		 struct error *err)
{
	struct languages languages;
	struct master_plan master = {.config = config, .languages = &languages};
	struct templates templates;
	struct front_plan front = {config, &languages, &templates};
	struct clerk_plan clerks = {config, &templates};
	struct state_directory state;
	int result;

	if (open_log(config, err) < 0 ||
	    check_host(arena, config, &languages, &templates, argv, err) < 0 ||
	    find_audit_log(arena, config, &master.audit_log, err) < 0 ||
	    state_directory_open(arena, config->state, &state, err) < 0 ||
	    find_state(arena, &clerks, err) < 0 ||
	    visibility_check(config, &languages, &templates, master.audit_log, err) < 0 ||
	    subgroup_enter(err) < 0 || master_block_signals(err) < 0)
		return -1;
	clerks.audit_log = master.audit_log;
	front.usher = usher_start(&clerks, &state, &languages, err);
	front.listener = front.usher < 0 ? -1 : listener_open(arena, config, &master.address, err);
	if (front.listener < 0)
		return -1;
	result = split(arena, &master, &front, &state, err);
	if (config_socket_path(config))
		unlink(config_socket_path(config));
	return result;
}

static int put_away(struct arena *arena, const struct service_config *config, struct error *err)
{
	struct clerk_plan clerks = {config};

	if (find_state(arena, &clerks, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (open_log(config, err) < 0 || find_audit_log(arena, config, &clerks.audit_log, err) < 0)
		return -1;
	return clerk_put_all_away(&clerks, err);
}

static int run(struct arena *arena, char **argv, struct error *err)
{
	bool puts_away = text_equal(argv[1], "put-away");
	bool speaks_mcp = text_equal(argv[1], "mcp");
	char **flags = argv + 1 + (puts_away || speaks_mcp);
	const char *template = speaks_mcp && *flags && **flags != '-' ? *flags++ : NULL;
	struct service_config config;

	/* An inherited directory would lead out of the front's root. */
	if (fd_fill_stdio() < 0 || fd_close_others(STDERR_FILENO + 1, NULL, 0) < 0)
		return fail_errno(err, "close inherited descriptors");
	if (config_parse(arena, (const char *const *)flags, &config, err) < 0)
		return -1;
	if (config.wants_help)
		config_print_help(stdout);
	else if (config.wants_version)
		puts("redoubt-serve version " PACKAGE_VERSION);
	else if (speaks_mcp)
		return bridge_run(arena, template, (const char *const *)flags, err);
	else if (puts_away)
		return put_away(arena, &config, err);
	else
		return serve(arena, &config, argv, err);
	return fflush(stdout) ? fail_errno(err, "write") : 0;
}

int main(int argc, char **argv)
{
	AUTO_FREE struct arena arena = {0};
	struct error err;

	if (argc < 1)
		return 1;
	on_out_of_memory(on_no_memory);
	if (run(&arena, argv, &err) == 0)
		return 0;
	logger_fatal(err.text);
	return 1;
}
