#include "keeper/keeper.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "keeper/attempts.h"
#include "keeper/duty.h"
#include "keeper/requests.h"

#define USUAL_DELAY (20 * NS_PER_MS)
#define PATIENCE (30 * NS_PER_SECOND)

void keeper_close(struct keeper *keeper)
{
	fd_close(&keeper->connection);
	fd_close(&keeper->pidfd);
}

static int open_door(const struct charge *charge, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "%s/" KEEPER_SOCKET, charge->path);
	AUTO_CLOSE int door = socket_bind(path, SOCK_SEQPACKET | SOCK_NONBLOCK, err);

	if (door < 0)
		return -1;
	if (fchmodat(charge->dir, KEEPER_SOCKET, 0600, 0) < 0 || listen(door, SOMAXCONN) < 0)
		return fail_errno(err, "listen on %s", path);
	return fd_take(&door);
}

static int spawn(const struct charge *charge, const struct tally *so_far, struct keeper *keeper,
		 struct error *err)
{
	__attribute__((cleanup(tally_unmap))) struct tally *tally =
		tally_make(charge->dir, so_far, err);
	AUTO_CLOSE int door = tally ? open_door(charge, err) : -1;
	AUTO_CLOSE int attempts = -1;
	pid_t pid;

	if (door < 0 || (charge->hardening->syscalls.learn && !so_far->lapsed &&
			 (attempts = attempts_make_file(charge->dir, err)) < 0))
		return -1;
	pid = aside_fork(charge->cgroup, charge->encloses ? CLONE_NEWPID : 0, &keeper->connection,
			 err);
	if (pid == 0)
		duty_run(charge, tally, keeper->connection, door, attempts);
	if (pid < 0)
		return -1;
	keeper->idle = !charge->ward;
	keeper->pidfd = pidfd_open(pid, 0);
	if (keeper->pidfd < 0)
		return fail_errno(err, "open its pidfd");
	tally->keeper_pid = pid;
	return process_start_time(pid, &tally->keeper_start_time, err);
}

int keeper_spawn(const struct charge *charge, struct keeper *keeper, struct error *err)
{
	if (spawn(charge, &TALLY_EMPTY, keeper, err) < 0)
		return fail_context(err, "start the container's keeper");
	return 0;
}

int keeper_replace(const struct charge *charge, struct keeper *keeper, struct error *err)
{
	struct tally tally;
	int found = tally_read(charge->dir, &tally, err);

	if (found <= 0 || tally.ended)
		return found < 0 ? -1 : 0;
	tally.lapsed = true;
	unlinkat(charge->dir, KEEPER_SOCKET, 0);
	return spawn(charge, &tally, keeper, err);
}

/* One that was stopped would leave us waiting. Any other is spared the signal, which wakes it. */
static int await(const struct keeper *keeper, short events)
{
	struct pollfd line = {.fd = keeper->connection, .events = events};
	int ready = poll_until(&line, 1, deadline_after(USUAL_DELAY));

	if (ready != 0)
		return ready;
	if (keeper->pidfd >= 0)
		pidfd_send_signal(keeper->pidfd, SIGCONT, NULL, 0);
	return poll_until(&line, 1, deadline_after(PATIENCE));
}

static int exchange(const struct keeper *keeper, const struct keeper_request *request, int fd,
		    struct error *err)
{
	struct keeper_reply reply;
	int ready;

	if (socket_send(keeper->connection, request, sizeof(*request), fd) < 0)
		return errno == EPIPE || errno == ECONNRESET ? fail_code(err, ESRCH, "it has ended")
							     : fail_errno(err, "send");
	ready = await(keeper, POLLIN);
	if (ready <= 0)
		return ready ? fail_errno(err, "wait")
			     : fail_code(err, ETIMEDOUT, "it gives no answer");
	if (read(keeper->connection, &reply, sizeof(reply)) != sizeof(reply))
		return fail_code(err, ESRCH, "it has ended");
	return reply.code ? fail_code(err, reply.code, "%.*s", (int)sizeof(reply.text), reply.text)
			  : 0;
}

static int ask(struct keeper *keeper, enum keeper_request_type type, uint64_t value, int fd,
	       struct error *err)
{
	if (exchange(keeper, &(struct keeper_request){type, value}, fd, err) < 0)
		return fail_context(err, "the container's keeper");
	return 0;
}

int keeper_adopt(struct keeper *keeper, int init, int root, struct error *err)
{
	if ((root >= 0 && ask(keeper, KEEPER_SURVEY, 0, root, err) < 0) ||
	    ask(keeper, KEEPER_ADOPT, 0, init, err) < 0)
		return -1;
	keeper->idle = false;
	return 0;
}

int keeper_listen(struct keeper *keeper, int listener, int counts, struct error *err)
{
	if (counts >= 0 && ask(keeper, KEEPER_COUNT_APART, 0, counts, err) < 0)
		return -1;
	return ask(keeper, KEEPER_LISTEN, 0, listener, err);
}

int keeper_look(struct keeper *keeper, struct error *err)
{
	return ask(keeper, KEEPER_LOOK, 0, -1, err);
}

int keeper_start(struct keeper *keeper, uint64_t milliseconds, struct error *err)
{
	return ask(keeper, KEEPER_START, milliseconds, -1, err);
}

/* Returns its pidfd, or -1 where it has gone. */
static int open_keeper(const struct tally *tally)
{
	struct error gone;

	if (tally->keeper_pid <= 0)
		return -1;
	return process_open(tally->keeper_pid, tally->keeper_start_time, &gone);
}

static void signal_keeper(const struct tally *tally, int signal)
{
	AUTO_CLOSE int pidfd = open_keeper(tally);

	if (pidfd >= 0)
		pidfd_send_signal(pidfd, signal, NULL, 0);
}

int keeper_connect(struct keeper *keeper, int dir, const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct tally tally;
	int found;

	if (keeper->connection >= 0)
		return 1;
	found = tally_read(dir, &tally, err);
	if (found <= 0)
		return found;

	/* The door may then be open in this very process, which failed before the fork. */
	if (!tally.keeper_pid)
		return fail_code(err, ESRCH, "the container's keeper was never started");
	signal_keeper(&tally, SIGCONT);
	keeper->connection = socket_connect(arena_printf(&arena, "%s/" KEEPER_SOCKET, path),
					    SOCK_SEQPACKET, err);
	if (keeper->connection >= 0)
		return 1;
	if (err->code == ECONNREFUSED || err->code == ENOENT)
		return fail_code(err, ESRCH, "the container's keeper has ended");
	return -1;
}

int keeper_await_end(struct keeper *keeper, int dir, const char *path, struct tally *tally,
		     struct error *err)
{
	int connected = keeper_connect(keeper, dir, path, err);
	bool has_ended;
	int found;

	if (connected == 0 || (connected < 0 && err->code != ESRCH))
		return connected;
	if (keeper->idle)
		shutdown(keeper->connection, SHUT_WR);

	/* It hangs up. The pidfd of one that encloses would tell only once init has been reaped. */
	has_ended = connected < 0 || await(keeper, 0) > 0;
	fd_close(&keeper->connection);
	found = tally_read(dir, tally, err);
	if (found > 0 && !has_ended)
		signal_keeper(tally, SIGKILL);
	return found;
}

void keeper_await_exit(const struct tally *tally)
{
	AUTO_CLOSE int pidfd = open_keeper(tally);

	if (pidfd >= 0)
		process_await_end(pidfd, deadline_after(PATIENCE));
}

void keeper_reap(struct keeper *keeper)
{
	if (keeper->pidfd >= 0 &&
	    process_await_end(keeper->pidfd, deadline_after(NS_PER_SECOND)) > 0)
		waitid(P_PIDFD, (id_t)keeper->pidfd, &(siginfo_t){0}, WEXITED | WNOHANG);
	keeper_close(keeper);
}
