#include "serve/root/master.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/socket.h"
#include "serve/common/protocol.h"
#include "serve/root/worker.h"

/* How long past --drain the front has to end by itself. */
#define DRAIN_MARGIN (5 * NS_PER_SECOND)

struct master {
	const struct master_plan *plan;
	int signals;
	int front;	/* a pidfd */
	size_t workers; /* alive */
	bool serving;
	bool channel_ended;
	struct optional_u32 front_status;
	uint64_t deadline; /* for the front's end */
};

static sigset_t handled_signals(void)
{
	static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

int master_block_signals(struct error *err)
{
	sigset_t set = handled_signals();

	if (process_reset_signals(err) < 0)
		return -1;
	return sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? fail_errno(err, "block signals") : 0;
}

static void notify_systemd(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct error ignored;
	AUTO_CLOSE int fd = path ? socket_connect(path, SOCK_DGRAM, &ignored) : -1;

	if (fd >= 0)
		socket_send(fd, state, strlen(state), -1);
}

static _Noreturn void become_worker(struct master *master, const struct memo *request, int channel)
{
	const struct master_plan *plan = master->plan;
	const struct worker_plan worker = {
		.config = plan->config,
		.language = &plan->languages->items[request->language],
		.cold = request->cold,
		.audit_log = plan->audit_log,
		.spool = plan->spool,
		.front = master->front,
	};

	close(master->signals);
	close(plan->channel);
	close(plan->lock);
	/* Out of reach of the terminal's signals, so that ^C drains. */
	setsid();
	_exit(worker_run(&worker, channel));
}

/* A worker that cannot be made is a WORKER without a socket, with the reason. */
static void fork_worker(struct master *master, const struct memo *request)
{
	const struct memo reply = {MEMO_WORKER, .slot = request->slot};
	int ends[2] = {-1, -1};
	struct error err = {0};
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();

	if (pid == 0) {
		close(ends[0]);
		become_worker(master, request, ends[1]);
	}
	if (pid < 0) {
		error_set_errno(&err, "start a worker");
		fd_close(&ends[0]);
	}
	master->workers += pid > 0;
	memo_send(master->plan->channel, reply, err.text, strlen(err.text), ends[0]);
	fd_close(&ends[0]);
	fd_close(&ends[1]);
}

static int take_request(struct master *master, struct error *err)
{
	struct memo request;
	int received = memo_receive_request(master->plan->channel, &request, err);

	if (received <= 0) {
		master->channel_ended = true;
		master->deadline = MIN(master->deadline, deadline_after(DRAIN_MARGIN));
		return received;
	}
	if (request.type == MEMO_PREPARE && request.language < master->plan->languages->count) {
		fork_worker(master, &request);
	} else if (request.type == MEMO_SERVING && !master->serving) {
		master->serving = true;
		dprintf(STDOUT_FILENO, "listening on %s\n", master->plan->address);
		notify_systemd("READY=1");
	} else {
		return fail(err, "the front sent an invalid request of type %u", request.type);
	}
	return 0;
}

static void reap(struct master *master, int flags)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, flags)) > 0) {
		if (pid == master->plan->front)
			master->front_status = (struct optional_u32){(uint32_t)status, true};
		/* As a container's pid 1, the master also inherits orphans. */
		else if (master->workers)
			master->workers--;
	}
}

static void take_signal(struct master *master)
{
	struct signalfd_siginfo info;

	if (read(master->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		reap(master, WNOHANG);
	} else if (info.ssi_signo != SIGPIPE && info.ssi_signo != SIGXFSZ) {
		notify_systemd("STOPPING=1");
		memo_send(master->plan->channel, (struct memo){MEMO_DRAIN}, NULL, 0, -1);
		master->deadline =
			MIN(master->deadline,
			    deadline_after(master->plan->config->drain_ns + DRAIN_MARGIN));
	}
}

static int supervise(struct master *master, struct error *err)
{
	const struct master_plan *plan = master->plan;
	/* Beyond the front's, some that are destroying their sandboxes. Requests wait for them. */
	size_t most = protocol_slot_count(plan->config, plan->languages) + plan->config->workers;

	while (!master->front_status.set) {
		bool listening = !master->channel_ended && master->workers < most;
		struct pollfd events[] = {
			{.fd = master->signals, .events = POLLIN},
			{.fd = listening ? plan->channel : -1, .events = POLLIN},
		};

		if (poll_until(events, ARRAY_SIZE(events), master->deadline) < 0)
			return fail_errno(err, "wait for requests");
		if (clock_now() >= master->deadline)
			return fail(err, "the front did not end in time");
		if (events[0].revents)
			take_signal(master);
		if (events[1].revents && take_request(master, err) < 0)
			return -1;
	}
	if (master->front_status.value)
		return fail(err, "the front ended with status %d",
			    process_exit_code((int)master->front_status.value));
	return 0;
}

int master_run(const struct master_plan *plan, struct error *err)
{
	sigset_t set = handled_signals();
	AUTO_CLOSE int signals = signalfd(-1, &set, SFD_CLOEXEC);
	AUTO_CLOSE int front = pidfd_open(plan->front, 0);
	struct master master = {
		.plan = plan, .signals = signals, .front = front, .deadline = NO_DEADLINE};
	/* A front that stops reading must not be able to stop the master. */
	int result = signals < 0 || front < 0 || fd_set_nonblocking(plan->channel) < 0
			     ? fail_errno(err, "watch the front")
			     : supervise(&master, err);

	if (!master.front_status.set)
		kill(plan->front, SIGKILL);
	/* Each worker finds its socket closed, kills its job and destroys its sandbox. */
	reap(&master, 0);
	return result;
}
