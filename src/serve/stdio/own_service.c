#include "serve/stdio/own_service.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "base/socket.h"
#include "serve/common/config.h"

#define RUN_DIRECTORY "/run/redoubt.d/mcp"
#define NO_ADDRESS "unix:"
#define OWN_FLAGS "--pool=0 --drain=0 --max-body=8m --listen=" NO_ADDRESS
#define PATIENCE (60 * NS_PER_SECOND)
#define RETRY_GAP (10 * NS_PER_MS)

static int open_locked(const char *path, int how)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, how)) < 0 ? -1 : fd_take(&fd);
}

/*
 * Other flags, or the same ones for other files, get another socket: nobody is to be served under
 * settings that they did not ask for.
 */
static const char *name_socket(struct arena *arena, const struct strings *argv,
			       const struct service_config *config)
{
	const char *paths[] = {config->state,	  config->templates, config->policy,
			       config->audit_log, config->rootfs,    config->image,
			       config->languages};
	struct text all = {.arena = arena};
	char here[PATH_MAX];

	text_add(&all, text_join(arena, argv, "\n"));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && *paths[i] != '/' && getcwd(here, sizeof(here)))
			text_add(&all, here);
	return arena_printf(arena, RUN_DIRECTORY "/%016" PRIx64, text_hash(all.data, all.length));
}

/* Each who comes through sudo has workspaces of their own. */
static const char *default_state(struct arena *arena)
{
	uint32_t user;

	if (!parse_u32(getenv("SUDO_UID") ?: "", &user))
		user = 0;
	return arena_printf(arena, "--state=/var/lib/redoubt/mcp/%" PRIu32, user);
}

static int name_service(struct arena *arena, const char *const *flags, struct own_service *service,
			struct error *err)
{
	struct service_config config;

	service->argv = text_split(arena, "redoubt-serve " OWN_FLAGS, " ");
	strings_add(arena, &service->argv, default_state(arena));
	for (const char *const *flag = flags; *flag; flag++)
		strings_add(arena, &service->argv, *flag);
	if (config_parse(arena, service->argv.items + 1, &config, err) < 0)
		return -1;
	if (!text_equal(config.listen, NO_ADDRESS) || config.tokens || config.tls_cert)
		return fail(err, "mcp speaks on stdin and stdout, so it takes no --listen, "
				 "--tokens or --tls-cert");
	service->socket = name_socket(arena, &service->argv, &config);
	service->presence = arena_printf(arena, "%s.users", service->socket);
	strings_add(arena, &service->argv,
		    arena_printf(arena, "--listen=unix:%s", service->socket));
	return 0;
}

int own_service_join(struct arena *arena, const char *const *flags, struct own_service *service,
		     struct error *err)
{
	AUTO_CLOSE int directory = -1;

	if (name_service(arena, flags, service, err) < 0)
		return -1;
	if (geteuid() != 0)
		return fail_code(
			err, EPERM,
			"redoubt-serve must be started as root; without root, connect to a "
			"running service's /mcp over HTTP");
	directory = directory_open_or_make(RUN_DIRECTORY, 0700, err);
	if (directory < 0)
		return -1;
	service->presence_lock = open_locked(service->presence, LOCK_SH);
	return service->presence_lock < 0 ? fail_errno(err, "lock %s", service->presence) : 0;
}

/* The protocol's streams are not the service's, and a signal to its first user is not either. */
static _Noreturn void become(const struct strings *argv)
{
	struct arena arena = {0};
	const char *program = link_read(&arena, AT_FDCWD, "/proc/self/exe");
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (program && null >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
	    dup2(null, STDOUT_FILENO) >= 0 && setsid() >= 0)
		execv(program, (char *const *)argv->items);
	_exit(1);
}

static void put_away(const struct own_service *service)
{
	AUTO_FREE struct arena arena = {0};
	struct strings argv = text_split(&arena, "redoubt-serve put-away", " ");
	pid_t pid;

	for (size_t i = 1; i < service->argv.count; i++)
		strings_add(&arena, &argv, service->argv.items[i]);
	pid = fork();
	if (pid == 0)
		become(&argv);
	if (pid > 0)
		process_reap(pid);
}

/*
 * Once no user is left, it ends the service and saves the workspaces, while new users wait. A
 * service that has ended by itself may never have had the state directory, which is then another's.
 */
static _Noreturn void await_last_user(const struct own_service *service, int pidfd)
{
	prctl(PR_SET_NAME, "redoubt-warden");
	if (fd_close_others(0, &pidfd, 1) < 0 || fd_fill_stdio() < 0 ||
	    open_locked(service->presence, LOCK_EX) < 0 || process_await_end(pidfd, 0) != 0)
		_exit(1);
	pidfd_send_signal(pidfd, SIGTERM, NULL, 0);
	process_await_end(pidfd, deadline_after(PATIENCE));
	put_away(service);
	_exit(0);
}

/* Returns the service's pidfd. */
static int start(const struct own_service *service, struct error *err)
{
	const pid_t pid = fork();
	AUTO_CLOSE int pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
	pid_t warden;

	if (pid == 0)
		become(&service->argv);
	warden = pidfd < 0 ? -1 : fork();
	if (warden == 0) {
		setsid();
		await_last_user(service, pidfd);
	}
	if (warden > 0)
		return fd_take(&pidfd);
	error_set_errno(err, "start the service");
	if (pid > 0)
		kill(pid, SIGKILL);
	return -1;
}

static int await_socket(const struct own_service *service, int pidfd, struct error *err)
{
	const uint64_t deadline = deadline_after(PATIENCE);

	while (clock_now() < deadline && process_await_end(pidfd, deadline_after(RETRY_GAP)) == 0) {
		const int fd = socket_connect(service->socket, SOCK_STREAM, err);

		if (fd >= 0)
			return fd;
	}
	return fail_code(err, ECHILD, "the service did not start");
}

int own_service_connect(const struct own_service *service, struct error *err)
{
	AUTO_CLOSE int turn = open(RUN_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int pidfd = -1;
	int fd;

	if (turn < 0 || TEMP_FAILURE_RETRY(flock(turn, LOCK_EX)) < 0)
		return fail_errno(err, "lock " RUN_DIRECTORY);
	fd = socket_connect(service->socket, SOCK_STREAM, err);
	if (fd >= 0)
		return fd;
	pidfd = start(service, err);
	return pidfd < 0 ? -1 : await_socket(service, pidfd, err);
}
