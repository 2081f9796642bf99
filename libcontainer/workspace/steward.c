#include "workspace/steward.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "keeper/ration.h"
#include "proxy/ledger.h"
#include "workspace/attendants.h"
#include "workspace/life.h"
#include "workspace/roster.h"
#include "workspace/shutdown.h"
#include "workspace/upper.h"

#define DOOR "steward.sock"
#define LOCK_RETRY (100 * NS_PER_MS)
#define SAVE_RETRY (60 * NS_PER_SECOND)

/* In the poll set, before the watchers and the pipes. */
enum { EVENT_DOOR, EVENT_SIGNAL, EVENT_INIT, FIXED_EVENTS };

struct held_pipe {
	int fd; /* -1 for a free place */
	bool is_use;
};

struct steward {
	struct workspace *workspace;
	int door, signals;
	struct arena round; /* holds the roster */
	struct roster roster;
	struct {
		LIST_OF(struct held_pipe);
	} pipes;
	struct ration ration;
	uint64_t rests_until; /* no pipe is emptied before */
	uint64_t last_used;
	uint64_t next_try; /* to put it away */
	bool must_end;	   /* whether it is in use or not */
	bool init_has_ended;
};

static const char *door_path(struct workspace *workspace)
{
	return arena_printf(&workspace->arena, "%s/" DOOR, workspace->live_path);
}

static void hold_pipe(struct steward *steward, struct held_pipe pipe)
{
	FOR_EACH(place, &steward->pipes) {
		if (place->fd < 0) {
			*place = pipe;
			return;
		}
	}
	*list_add(&steward->workspace->arena, &steward->pipes) = pipe;
}

static void review(struct steward *steward)
{
	FOR_EACH(watcher, &steward->roster)
		fd_close(watcher);
	arena_free(&steward->round);
	steward->roster = roster_review(&steward->round, steward->workspace);
}

static void take_news(struct steward *steward)
{
	char news;
	int fd;

	while (socket_receive(steward->door, &news, 1, &fd) > 0) {
		steward->last_used = clock_now();
		if (fd >= 0)
			hold_pipe(steward, (struct held_pipe){fd, news == NEWS_OF_LONG_USE});
	}
	review(steward);
}

/*
 * The work is done outside the workspace's limits, so a flood is slowed to the ration. Waking up
 * for a pipe is part of that work.
 */
static void empty_pipes(struct steward *steward, const struct pollfd *ready, size_t count)
{
	static char discarded[65536];

	for (size_t i = 0; i < count; i++) {
		struct held_pipe *pipe = &steward->pipes.items[i];

		if (!ready[i].revents || read(pipe->fd, discarded, sizeof(discarded)) != 0)
			continue;
		fd_close(&pipe->fd);
		if (pipe->is_use)
			steward->last_used = clock_now();
	}
	steward->rests_until = ration_charge(&steward->ration, ration_cpu_time(), clock_now());
}

static uint64_t idle_from(const struct steward *steward)
{
	uint64_t idle_ms = steward->workspace->record.idle_ms;

	return idle_ms < NO_DEADLINE / 2 / NS_PER_MS ? steward->last_used + idle_ms * NS_PER_MS
						     : NO_DEADLINE;
}

static bool is_idle(struct steward *steward)
{
	AUTO_FREE struct arena arena = {0};
	struct proxy_report report = {0};
	struct error ignored;
	bool in_use;

	take_news(steward);
	ledger_read(&arena, steward->workspace->live, NO_DEADLINE, &report, &ignored);
	in_use = steward->roster.count || report.in_use;
	FOR_EACH(pipe, &steward->pipes)
		in_use |= pipe->fd >= 0 && pipe->is_use;
	steward->last_used = in_use ? clock_now() : MAX(steward->last_used, report.last_used);
	return clock_now() >= idle_from(steward);
}

/* It waits for no lock, since it has deadlines to keep. Returns only if the workspace stays. */
static void try_to_put_away(struct steward *steward)
{
	struct workspace *workspace = steward->workspace;
	struct error err;
	int locked = opened_lock(workspace, false, &err);

	if (locked < 0)
		_exit(0);
	steward->next_try = deadline_after(LOCK_RETRY);
	if (locked && (steward->must_end || is_idle(steward))) {
		if (life_put_away(workspace, &err) == 0)
			_exit(0);
		steward->next_try = deadline_after(SAVE_RETRY);
	}
	opened_unlock(workspace);
}

static uint64_t next_attempt(const struct steward *steward)
{
	return MAX(steward->next_try, steward->must_end ? 0 : idle_from(steward));
}

static void take_events(struct steward *steward, const struct pollfd *events, size_t pipe_count)
{
	const struct pollfd *watchers = events + FIXED_EVENTS;
	const struct pollfd *pipes = watchers + steward->roster.count;
	bool has_news = events[EVENT_DOOR].revents || clock_now() >= steward->roster.next_deadline;
	struct signalfd_siginfo caught;
	bool is_due;

	for (const struct pollfd *watcher = watchers; watcher < pipes; watcher++)
		has_news |= watcher->revents != 0;
	if (pipe_count)
		empty_pipes(steward, pipes, pipe_count);
	if (events[EVENT_SIGNAL].revents && read(steward->signals, &caught, sizeof(caught)) > 0) {
		steward->must_end = true;
		steward->next_try = 0;
	}
	if (events[EVENT_INIT].revents)
		steward->must_end = steward->init_has_ended = true;
	if (has_news)
		take_news(steward);
	is_due = clock_now() >= next_attempt(steward);
	if (is_due)
		try_to_put_away(steward);

	/* The pipes do not pay for that. */
	if (has_news || is_due)
		steward->ration.cpu_time = ration_cpu_time();
}

static void attend_once(struct steward *steward)
{
	AUTO_FREE struct arena arena = {0};
	const bool rests = clock_now() < steward->rests_until;
	const size_t pipe_count = rests ? 0 : steward->pipes.count;
	struct pollfd *events = arena_array(
		&arena, FIXED_EVENTS + steward->roster.count + pipe_count, sizeof(*events));
	uint64_t deadline = MIN(steward->roster.next_deadline, next_attempt(steward));
	size_t count = FIXED_EVENTS;

	events[EVENT_DOOR] = (struct pollfd){steward->door, POLLIN};
	events[EVENT_SIGNAL] = (struct pollfd){steward->signals, POLLIN};
	events[EVENT_INIT] = (struct pollfd){
		steward->init_has_ended ? -1 : steward->workspace->container.init.pidfd, POLLIN};
	FOR_EACH(watcher, &steward->roster)
		events[count++] = (struct pollfd){*watcher, POLLIN};
	for (size_t i = 0; i < pipe_count; i++)
		events[count++] = (struct pollfd){steward->pipes.items[i].fd, POLLIN};
	if (poll_until(events, count, rests ? MIN(deadline, steward->rests_until) : deadline) < 0)
		_exit(1);
	take_events(steward, events, pipe_count);
}

/* It opens the workspace anew, and so can give back all the memory that making it took. */
static int settle_in(struct steward *steward, struct workspace *inherited, int upper, int creator,
		     struct error *err)
{
	struct arena unneeded = inherited->arena;
	struct rlimit files;
	sigset_t heeded;
	char noted;

	if (aside_detach("redoubt-steward", (int[]){steward->door, upper, creator}, 3, err) < 0 ||
	    fd_fill_stdio() < 0 || read(creator, &noted, 1) != 1)
		return -1;
	close(creator);
	steward->workspace = opened_find(&inherited->all, inherited->id, err);
	if (!steward->workspace)
		return -1;
	steward->workspace->record.idle_ms = inherited->record.idle_ms;
	arena_free(&unneeded);
	if (opened_look(steward->workspace, err) < 0)
		return -1;
	malloc_trim(0);
	steward->must_end = steward->workspace->container.init.pidfd < 0;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	sigemptyset(&heeded);
	sigaddset(&heeded, SIGTERM);
	steward->signals = signalfd(-1, &heeded, SFD_CLOEXEC | SFD_NONBLOCK);
	return steward->signals;
}

static _Noreturn void serve(struct workspace *inherited, int door, int upper, int creator)
{
	struct steward steward = {.door = door, .last_used = clock_now()};
	struct error ignored;

	if (settle_in(&steward, inherited, upper, creator, &ignored) < 0)
		_exit(1);
	shutdown_ask_for_notice(steward.workspace);
	review(&steward);
	for (;;)
		attend_once(&steward);
}

static int open_door(struct workspace *workspace, struct error *err)
{
	unlinkat(workspace->live, DOOR, 0);
	return socket_bind(door_path(workspace), SOCK_DGRAM | SOCK_NONBLOCK, err);
}

static int appoint(struct workspace *workspace, struct error *err)
{
	AUTO_CLOSE int upper = upper_open(workspace, err);
	AUTO_CLOSE int door = upper < 0 ? -1 : open_door(workspace, err);
	AUTO_CLOSE int channel = -1;
	pid_t pid =
		door < 0 ? -1 : aside_fork(&workspace->container.summary.cgroup, 0, &channel, err);

	if (pid == 0)
		serve(workspace, door, upper, channel);
	if (pid < 0 || attendant_note(workspace->live, ATTENDANT_STEWARD,
				      (struct attendant){pid, (uint64_t)upper}, err) < 0)
		return -1;
	return fd_write_all(channel, "", 1) < 0 ? fail_errno(err, "write") : 0;
}

int steward_appoint(struct workspace *workspace, struct error *err)
{
	struct attendant steward;
	AUTO_CLOSE int pidfd = attendant_open(workspace->live, ATTENDANT_STEWARD, &steward, err);

	/* One that was stopped would keep no deadline. */
	if (pidfd >= 0 && pidfd_send_signal(pidfd, SIGCONT, NULL, 0) == 0)
		return 0;
	return appoint(workspace, err) < 0 ? fail_context(err, "start the workspace's steward") : 0;
}

/* Where its queue is full, it is going to look at the roster anyway. */
int steward_tell(struct workspace *workspace, enum steward_news news, int fd)
{
	struct error err;
	AUTO_CLOSE int door =
		socket_connect(door_path(workspace), SOCK_DGRAM | SOCK_NONBLOCK, &err);

	if (door < 0)
		return -1;
	if (fd >= 0)
		poll_until(&(struct pollfd){door, POLLOUT}, 1, deadline_after(NS_PER_SECOND));
	return socket_send(door, &(char){(char)news}, 1, fd) < 0 ? -1 : 0;
}

int steward_announce_use(struct workspace *workspace)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	steward_tell(workspace, NEWS_OF_LONG_USE, ends[0]);
	close(ends[0]);
	return ends[1];
}
