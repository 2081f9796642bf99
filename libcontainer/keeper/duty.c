#include "keeper/duty.h"

#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "keeper/deadline.h"
#include "keeper/ration.h"
#include "keeper/requests.h"
#include "keeper/set_id.h"

/* In the poll set, before the descriptors that bring work. These are never rationed. */
enum { EVENT_INIT, EVENT_DEPUTY, EVENT_SIGNAL, URGENT_EVENTS };

struct duty;

/* Handles input on a descriptor. Returns whether there can be more. */
typedef bool worker(struct duty *duty, int fd);

struct duty {
	struct arena arena;
	const struct charge *charge;
	struct tally *tally;
	int init, deputy; /* pidfds, or -1 */
	int signals;
	int door;
	int proc;	       /* for set_id */
	struct set_id *set_id; /* or NULL */
	uint64_t forgiven;     /* CPU time that the ration does not count */
	struct {
		LIST_OF(struct pollfd);
	} events;
	struct {
		LIST_OF(worker *);
	} workers; /* one for each event */
};

static void watch(struct duty *duty, int fd, worker *work)
{
	size_t place = work ? URGENT_EVENTS : duty->events.count;

	while (place < duty->events.count && duty->events.items[place].fd >= 0)
		place++;
	if (place == duty->events.count) {
		(void)list_add(&duty->arena, &duty->events);
		(void)list_add(&duty->arena, &duty->workers);
	}
	duty->events.items[place] = (struct pollfd){.fd = fd, .events = POLLIN};
	duty->workers.items[place] = work;
}

/* A listener that is given up makes the kernel refuse the same calls, with ENOSYS. */
static bool answer_call(struct duty *duty, int listener)
{
	const struct confinement *confinement = duty->charge->confinement;
	struct denials *denials = &duty->tally->denials;
	struct seccomp_notif request;
	struct error ignored;
	int received = denials_receive(listener, &request, &ignored);
	uint64_t before;
	int call;

	if (received <= 0)
		return received == 0;
	call = duty->set_id ? confine_set_id_call(confinement, &request.data) : 0;
	if (!call)
		return denials_refuse(confinement, listener, &request, denials, &ignored) == 0;

	/* "cp -a" makes an allowed call for each set-gid directory, so those count for a fifth. */
	before = ration_cpu_time();
	if (set_id_answer(duty->set_id, call, duty->proc, listener, &request,
			  duty->tally->deadline))
		denials_record(denials, &request.data);
	else
		duty->forgiven += (ration_cpu_time() - before) / 5 * 4;
	return true;
}

static int survey(struct duty *duty, uint64_t value, int *root, struct error *err)
{
	const struct charge *charge = duty->charge;
	const char *self;

	(void)value;
	duty->proc = procfs_open(err);
	if (duty->proc < 0)
		return -1;

	/* In any other procfs, a caller's pid would be some other process's. */
	self = link_read(&duty->arena, duty->proc, "self");
	if (!text_equal(self, arena_printf(&duty->arena, "%d", getpid())))
		return fail(err, "it has no procfs of its own pid namespace");
	duty->set_id = set_id_survey(&duty->arena, charge->spec, charge->hardening, *root);
	return 0;
}

static int take_listener(struct duty *duty, uint64_t value, int *listener, struct error *err)
{
	(void)value;
	if (!duty->charge->confinement)
		return fail(err, "it knows no filter to answer for");
	watch(duty, fd_take(listener), answer_call);
	return 0;
}

static worker let_in;

/* A set-id helper must be able to stand in for any process of the container, on any of its files.
 */
static int give_up_privilege(struct duty *duty, struct error *err)
{
	struct strings directories = deadline_directories(&duty->arena, duty->charge->cgroup);

	if (duty->set_id)
		return aside_limit_privilege(1ULL << CAP_KILL | SET_ID_CAPABILITIES, err);
	if (aside_limit_privilege(1ULL << CAP_KILL, err) < 0)
		return -1;
	return aside_limit_files(&directories, err);
}

static int adopt(struct duty *duty, uint64_t value, int *init, struct error *err)
{
	const struct charge *charge = duty->charge;

	(void)value;
	if (give_up_privilege(duty, err) < 0)
		return -1;
	if (charge->vital && !charge->encloses) {
		duty->deputy = deadline_appoint_deputy(charge, duty->tally, *init, err);
		if (duty->deputy < 0)
			return -1;
	}
	duty->init = duty->events.items[EVENT_INIT].fd = fd_take(init);
	duty->events.items[EVENT_DEPUTY].fd = duty->deputy;
	watch(duty, duty->door, let_in);
	return 0;
}

/* A `start` that was killed may be tried again, but cannot put off the first one's deadline. */
static int start_clock(struct duty *duty, uint64_t milliseconds, int *none, struct error *err)
{
	struct tally *tally = duty->tally;

	(void)none;
	if (tally->started)
		return 0;
	tally->started = clock_now();
	if (milliseconds && milliseconds < (NO_DEADLINE - tally->started) / NS_PER_MS)
		tally->deadline = tally->started + milliseconds * NS_PER_MS;
	return tally->deadline == NO_DEADLINE ? 0 : deadline_set_alarm(tally->deadline, err);
}

static int grant(struct duty *duty, const struct keeper_request *request, int *fd,
		 struct error *err)
{
	enum { BEFORE = 1, AFTER = 2 }; /* the adoption */
	static const struct {
		int (*handle)(struct duty *duty, uint64_t value, int *fd, struct error *err);
		int when;
		bool with_descriptor;
	} requests[] = {
		[KEEPER_SURVEY] = {survey, BEFORE, true},
		[KEEPER_ADOPT] = {adopt, BEFORE, true},
		[KEEPER_LISTEN] = {take_listener, AFTER, true},
		[KEEPER_START] = {start_clock, AFTER, false},
	};

	if (request->type >= ARRAY_SIZE(requests) ||
	    !(requests[request->type].when & (duty->init < 0 ? BEFORE : AFTER)) ||
	    requests[request->type].with_descriptor != (*fd >= 0))
		return fail_code(err, EPROTO, "a request came out of turn");
	return requests[request->type].handle(duty, request->value, fd, err);
}

/* With `failure`, that is the reply to whatever is asked. */
static bool reply_to(struct duty *duty, int connection, const struct error *failure)
{
	struct keeper_request request;
	struct keeper_reply reply = {0};
	AUTO_CLOSE int fd = -1;
	struct error err;

	if (socket_receive(connection, &request, sizeof(request), &fd) != sizeof(request))
		return false;
	if (!failure && grant(duty, &request, &fd, &err) < 0)
		failure = &err;
	if (failure) {
		reply.code = failure->code;
		(void)snprintf(reply.text, sizeof(reply.text), "%.250s", failure->text);
	}
	return send(connection, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) && !failure;
}

static bool serve_command(struct duty *duty, int connection)
{
	return reply_to(duty, connection, NULL);
}

static bool let_in(struct duty *duty, int door)
{
	int connection = accept4(door, NULL, NULL, SOCK_CLOEXEC);

	if (connection >= 0)
		watch(duty, connection, serve_command);
	return true;
}

/* A handler may add to the lists, and so move them. */
static void work(struct duty *duty)
{
	for (size_t i = URGENT_EVENTS; i < duty->events.count; i++) {
		struct pollfd event = duty->events.items[i];

		if (event.revents &&
		    (!(event.revents & POLLIN) || !duty->workers.items[i](duty, event.fd)))
			fd_close(&duty->events.items[i].fd);
	}
}

/* SIGTERM is a service manager's notice of a SIGKILL, which only a deadline has reason to heed. */
static bool is_told_to_end(const struct duty *duty)
{
	struct signalfd_siginfo caught;

	return duty->events.items[EVENT_SIGNAL].revents &&
	       read(duty->signals, &caught, sizeof(caught)) == sizeof(caught) &&
	       caught.ssi_signo == SIGTERM && duty->charge->vital;
}

/* Returns whether init has ended. Else the deadline has come, or can no longer be held. */
static bool attend(struct duty *duty)
{
	struct ration ration = {0};
	uint64_t resume = 0;

	for (;;) {
		bool resting = clock_now() < resume;

		if (poll_until(duty->events.items, resting ? URGENT_EVENTS : duty->events.count,
			       MIN(duty->tally->deadline, resting ? resume : NO_DEADLINE)) < 0)
			return false;
		if (duty->events.items[EVENT_INIT].revents)
			return true;
		duty->tally->timed_out = clock_now() >= duty->tally->deadline;
		if (duty->tally->timed_out || duty->events.items[EVENT_DEPUTY].revents ||
		    is_told_to_end(duty))
			return false;
		if (resting)
			continue;
		work(duty);
		resume = ration_charge(&ration, ration_cpu_time() - duty->forgiven, clock_now());
	}
}

static void finish(struct duty *duty, bool init_has_ended)
{
	const struct charge *charge = duty->charge;

	if (!charge->vital) {
		duty->tally->ended = init_has_ended ? clock_now() : 0;
		return;
	}
	if (!init_has_ended || !charge->own_pid_namespace)
		deadline_end_container(charge, duty->init);
	duty->tally->ended = clock_now();
	if (duty->deputy >= 0 && pidfd_send_signal(duty->deputy, SIGKILL, NULL, 0) == 0)
		waitid(P_PIDFD, (id_t)duty->deputy, &(siginfo_t){0}, WEXITED);
}

static int settle_in(struct duty *duty, int creator, struct error *err)
{
	struct rlimit files;
	sigset_t heeded;

	if (aside_detach("redoubt-keeper", (int[]){creator, duty->door}, 2, err) < 0)
		return -1;

	/* Each process of `exec` brings a listener. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	sigemptyset(&heeded);
	sigaddset(&heeded, SIGTERM);
	sigaddset(&heeded, SIGCONT);
	duty->signals = signalfd(-1, &heeded, SFD_CLOEXEC | SFD_NONBLOCK);
	if (duty->signals < 0)
		return fail_errno(err, "listen for signals");
	for (int event = 0; event < URGENT_EVENTS; event++)
		watch(duty, event == EVENT_SIGNAL ? duty->signals : -1, NULL);
	return 0;
}

/*
 * A creator that was killed leaves its line open for as long as its child lives. But no other
 * command comes to the door while it holds the container's lock.
 */
static bool hears_from(int creator, int door)
{
	struct pollfd events[] = {{.fd = creator, .events = POLLIN},
				  {.fd = door, .events = POLLIN}};

	return poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) > 0 && events[0].revents;
}

void duty_run(const struct charge *charge, struct tally *tally, int creator, int door)
{
	struct duty duty = {.charge = charge,
			    .tally = tally,
			    .init = -1,
			    .deputy = -1,
			    .door = door,
			    .proc = -1};
	struct error err;
	const struct error *failure = settle_in(&duty, creator, &err) < 0 ? &err : NULL;

	/* Until it has a container, it is of no use without its creator. */
	while (duty.init < 0)
		if (!hears_from(creator, door) ||
		    (!reply_to(&duty, creator, failure) && duty.init < 0))
			_exit(1);
	watch(&duty, creator, serve_command);
	finish(&duty, attend(&duty));
	_exit(0);
}
