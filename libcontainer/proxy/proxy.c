#include "proxy/proxy.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "proxy/posting.h"
#include "proxy/switchboard.h"

#define PROXY_SOCKET "proxy.sock"
#define PATIENCE (30 * NS_PER_SECOND)
#define RETRY_GAP (5 * NS_PER_MS)

/* The caller has the ledger, so a socket that lies there is a dead proxy's. */
static int open_door(const struct proxy_request *request, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "%s/" PROXY_SOCKET, request->path);
	AUTO_CLOSE int door = -1;

	unlinkat(request->dir, PROXY_SOCKET, 0);
	door = socket_bind(path, SOCK_SEQPACKET | SOCK_NONBLOCK, err);
	if (door >= 0 && fchmodat(request->dir, PROXY_SOCKET, 0600, 0) < 0)
		return fail_errno(err, "close %s to others", path);
	return fd_take(&door);
}

static int await_outcome(int channel, struct error *err)
{
	struct error told;

	if (poll_until(&(struct pollfd){.fd = channel, .events = POLLIN}, 1,
		       deadline_after(PATIENCE)) <= 0)
		return fail_code(err, ETIMEDOUT, "it gives no answer");
	if (read(channel, &told, sizeof(told)) != sizeof(told))
		return fail_code(err, ESRCH, "it has ended");
	return told.code ? fail_code(err, told.code, "%.*s", (int)sizeof(told.text), told.text) : 0;
}

static int spawn(const struct proxy_request *request, struct error *err)
{
	__attribute__((cleanup(ledger_unmap))) struct ledger *ledger =
		ledger_claim(request->dir, err);
	AUTO_CLOSE int door = ledger ? open_door(request, err) : -1;
	AUTO_CLOSE int channel = -1;
	AUTO_CLOSE int pidfd = -1;
	const pid_t pid = door < 0 ? -1 : aside_fork(request->cgroup, 0, &channel, err);

	if (pid < 0)
		return -1;
	if (pid == 0)
		posting_serve(&(struct posting){request->host, request->access, request->ports,
						ledger, request->init, request->network, door,
						channel});
	pidfd = pidfd_open(pid, 0);
	if (pidfd < 0)
		error_set_errno(err, "open its pidfd");
	else if (await_outcome(channel, err) == 0)
		return fd_take(&pidfd);
	kill(pid, SIGKILL);
	process_reap(pid);
	return -1;
}

int proxy_start(const struct proxy_request *request, struct error *err)
{
	int pidfd;

	if (request->ports.count > PUBLISHED_PORTS_MAX)
		return fail_code(err, E2BIG, "more than %d ports are published",
				 PUBLISHED_PORTS_MAX);
	pidfd = spawn(request, err);
	return pidfd < 0 ? fail_context(err, "start the container's proxy") : pidfd;
}

void proxy_await_end(int pidfd)
{
	process_await_end(pidfd, deadline_after(2 * WIND_DOWN_PATIENCE));
}

void proxy_stop(int *pidfd)
{
	if (*pidfd < 0)
		return;
	pidfd_send_signal(*pidfd, SIGKILL, NULL, 0);
	process_await_end(*pidfd, deadline_after(PATIENCE));
	waitid(P_PIDFD, (id_t)*pidfd, &(siginfo_t){0}, WEXITED | WNOHANG);
	fd_close(pidfd);
}

/* The error is ESRCH where no proxy listens. */
static int knock(const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const int door = socket_connect(arena_printf(&arena, "%s/" PROXY_SOCKET, path),
					SOCK_SEQPACKET | SOCK_NONBLOCK, err);

	if (door < 0 && (err->code == ECONNREFUSED || err->code == ENOENT))
		return fail_code(err, ESRCH, "it has ended");
	return door;
}

/* The kernel names the process that listens, and while it has not hung up, that pid is its own. */
static int kill_listener(const char *path, struct error *err)
{
	AUTO_CLOSE int door = knock(path, err);
	AUTO_CLOSE int pidfd = -1;
	struct ucred peer = {0};

	if (door < 0)
		return err->code == ESRCH ? 0 : -1;
	if (getsockopt(door, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0 ||
	    ((pidfd = pidfd_open(peer.pid, 0)) < 0 && errno != ESRCH))
		return fail_errno(err, "find its process");
	if (!fd_has_input(door))
		proxy_stop(&pidfd);
	return 0;
}

/* One that does not listen yet will soon, or will find that its parent has gone. */
static int end_by_directory(const char *path, struct error *err)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const uint64_t deadline = deadline_after(PATIENCE);

	if (dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	while (clock_now() < deadline) {
		AUTO_FREE struct arena arena = {0};
		struct proxy_report report;

		if (kill_listener(path, err) < 0 ||
		    ledger_read(&arena, dir, NO_DEADLINE, &report, err) < 0)
			return -1;
		if (!report.running)
			return 0;
		poll_until(NULL, 0, deadline_after(RETRY_GAP));
	}
	return fail_code(err, ETIMEDOUT, "it does not end");
}

int proxy_end(const char *path, struct error *err)
{
	return end_by_directory(path, err) < 0 ? fail_context(err, "end the container's proxy") : 0;
}

/* In a file, since the longest lists do not fit in a message. */
static int send_access(const char *path, const struct host_access *access, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct text json = json_encode_text(&arena, &host_access_type, access, NULL);
	AUTO_CLOSE int file = memfd_create("access", MFD_CLOEXEC);
	AUTO_CLOSE int door = -1;

	if (file < 0 || fd_write_all(file, json.data, json.length) < 0 ||
	    lseek(file, 0, SEEK_SET) < 0)
		return fail_errno(err, "write them down");
	door = knock(path, err);
	if (door < 0)
		return -1;
	if (socket_send(door, "", 1, file) < 0)
		return fail_code(err, ESRCH, "it has ended");
	return await_outcome(door, err);
}

int proxy_set_access(const char *path, const struct host_access *access, struct error *err)
{
	if (send_access(path, access, err) < 0)
		return fail_context(err, "give the container's proxy its lists");
	return 0;
}
