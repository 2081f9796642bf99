#include "keeper/duty.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/aside.h"
#include "keeper/deadline.h"
#include "keeper/hearing.h"
#include "keeper/ration.h"
#include "keeper/requests.h"
#include "keeper/rounds.h"
#include "keeper/witness.h"

/* In the poll set, before the descriptors that bring work. These are never rationed. */
enum { EVENT_INIT, EVENT_DEPUTY, EVENT_SIGNAL, URGENT_EVENTS };

struct duty;

/* Handles input on the descriptor in that place of the poll set. Returns whether more can come. */
typedef bool worker(struct duty *duty, size_t place);

struct task {
	worker *work;
	struct denials *apart; /* mapped; a listener's own count, or that of a connection's next */
};

struct duty {
	struct arena arena;
	const struct charge *charge;
	struct tally *tally;
	int init, deputy; /* pidfds, or -1 */
	int signals;
	int door;
	struct hearing hearing;
	struct rounds rounds;
	struct scratch_watch scratch;
	bool polls_scratch;
	struct usage_watch usage;
	struct {
		LIST_OF(struct pollfd);
	} events;
	struct {
		LIST_OF(struct task);
	} tasks; /* one for each event */
};

/* A request that is being granted. */
struct asked {
	uint64_t value;
	int fd; /* or -1; closed afterwards, unless it is taken */
	struct denials *apart;
};

static void watch(struct duty *duty, int fd, struct task task)
{
	size_t place = task.work ? URGENT_EVENTS : duty->events.count;

	while (place < duty->events.count && duty->events.items[place].fd >= 0)
		place++;
	if (place == duty->events.count) {
		(void)list_add(&duty->arena, &duty->events);
		(void)list_add(&duty->arena, &duty->tasks);
	}
	duty->events.items[place] = (struct pollfd){.fd = fd, .events = POLLIN};
	duty->tasks.items[place] = task;
}

static bool answer_call(struct duty *duty, size_t place)
{
	return hearing_answer(&duty->hearing, duty->events.items[place].fd, duty->tally,
			      duty->tasks.items[place].apart);
}

static int survey(struct duty *duty, struct asked *asked, struct error *err)
{
	const struct charge *charge = duty->charge;

	if (!charge->is_watched)
		duty->scratch = witness_scratch(charge->hardening, asked->fd);

	/* A workspace's executions look for themselves, and an idle one is to cost no CPU time. */
	duty->polls_scratch = duty->scratch.mounts[0] >= 0 && !charge->spec->root.is_jobs;
	if (rounds_add_twins(&duty->arena, &duty->rounds, charge->spec, asked->fd, err) < 0)
		return -1;
	return hearing_survey(&duty->hearing, charge, asked->fd, err);
}

static void unmap_count(struct denials **apart)
{
	if (*apart)
		munmap(*apart, sizeof(**apart));
	*apart = NULL;
}

static int map_count(struct duty *duty, struct asked *asked, struct error *err)
{
	struct stat status;
	void *mapped;

	(void)duty;
	if (fstat(asked->fd, &status) < 0 || status.st_size != sizeof(struct denials))
		return fail(err, "the file for denied calls has the wrong size");
	mapped = mmap(NULL, sizeof(struct denials), PROT_READ | PROT_WRITE, MAP_SHARED, asked->fd,
		      0);
	if (mapped == MAP_FAILED)
		return fail_errno(err, "map the file for denied calls");
	unmap_count(&asked->apart);
	asked->apart = mapped;
	return 0;
}

static int take_listener(struct duty *duty, struct asked *asked, struct error *err)
{
	if (!duty->hearing.rules.length)
		return fail(err, "it knows no filter to answer for");
	rounds_reconcile(&duty->rounds);
	duty->tally->counts_denials |= duty->hearing.reports_denials;
	watch(duty, fd_take(&asked->fd), (struct task){answer_call, asked->apart});
	asked->apart = NULL;
	return 0;
}

static int look(struct duty *duty, struct asked *asked, struct error *err)
{
	(void)asked;
	(void)err;
	duty->tally->scratch_full |= witness_fullness(&duty->scratch);
	witness_usage(&duty->usage, &duty->tally->usage);
	return 0;
}

static bool note_limit(struct duty *duty, size_t place)
{
	(void)place;
	return witness_usage(&duty->usage, &duty->tally->usage);
}

static worker let_in;

static int give_up_privilege(struct duty *duty, struct error *err)
{
	const struct charge *charge = duty->charge;
	const uint64_t kept = duty->rounds.capabilities | (charge->vital ? 1ULL << CAP_KILL : 0);
	struct strings directories = {0};

	if (hearing_capabilities(&duty->hearing))
		return aside_limit_privilege(kept | hearing_capabilities(&duty->hearing), err);
	if (kept & 1ULL << CAP_KILL)
		directories = deadline_directories(&duty->arena, charge->cgroup);
	if (aside_limit_privilege(kept, err) < 0)
		return -1;
	return aside_limit_files_granting(&directories, &duty->rounds.files, err);
}

static int adopt(struct duty *duty, struct asked *asked, struct error *err)
{
	const struct charge *charge = duty->charge;
	int changes = charge->cgroup->unit.name ? witness_cgroup(charge->cgroup, &duty->usage) : -1;

	if (changes >= 0)
		watch(duty, changes, (struct task){note_limit});
	if (rounds_add_bounds(&duty->arena, &duty->rounds, charge->spec, charge->hardening,
			      asked->fd, err) < 0 ||
	    give_up_privilege(duty, err) < 0)
		return -1;
	if (charge->vital && !charge->encloses) {
		duty->deputy = deadline_appoint_deputy(charge, duty->tally, asked->fd, err);
		if (duty->deputy < 0)
			return -1;
	}
	duty->init = duty->events.items[EVENT_INIT].fd = fd_take(&asked->fd);
	duty->events.items[EVENT_DEPUTY].fd = duty->deputy;
	watch(duty, duty->door, (struct task){let_in});
	return 0;
}

/* A `start` that was killed may be tried again, but cannot put off the first one's deadline. */
static int start_clock(struct duty *duty, struct asked *asked, struct error *err)
{
	uint64_t milliseconds = asked->value;
	struct tally *tally = duty->tally;

	if (milliseconds && !duty->charge->vital)
		return fail(err, "it was not made to hold a deadline");
	if (tally->started)
		return 0;
	tally->started = clock_now();
	if (milliseconds && milliseconds < (NO_DEADLINE - tally->started) / NS_PER_MS)
		tally->deadline = tally->started + milliseconds * NS_PER_MS;
	return tally->deadline == NO_DEADLINE ? 0 : deadline_set_alarm(tally->deadline, err);
}

static int grant(struct duty *duty, uint64_t type, struct asked *asked, struct error *err)
{
	enum { BEFORE = 1, AFTER = 2 }; /* the adoption */
	static const struct {
		int (*handle)(struct duty *duty, struct asked *asked, struct error *err);
		int when;
		bool with_descriptor;
	} requests[] = {
		[KEEPER_SURVEY] = {survey, BEFORE, true},
		[KEEPER_ADOPT] = {adopt, BEFORE, true},
		[KEEPER_LISTEN] = {take_listener, AFTER, true},
		[KEEPER_START] = {start_clock, AFTER, false},
		[KEEPER_COUNT_APART] = {map_count, AFTER, true},
		[KEEPER_LOOK] = {look, AFTER, false},
	};

	if (type >= ARRAY_SIZE(requests) ||
	    !(requests[type].when & (duty->init < 0 ? BEFORE : AFTER)) ||
	    requests[type].with_descriptor != (asked->fd >= 0))
		return fail_code(err, EPROTO, "a request came out of turn");
	return requests[type].handle(duty, asked, err);
}

/* With `failure`, that is the reply to whatever is asked. */
static bool reply_to(struct duty *duty, int connection, struct asked *asked,
		     const struct error *failure)
{
	struct keeper_request request;
	struct keeper_reply reply = {0};
	bool heard = socket_receive(connection, &request, sizeof(request), &asked->fd) ==
		     sizeof(request);
	struct error err;

	asked->value = heard ? request.value : 0;
	if (heard && !failure && grant(duty, request.type, asked, &err) < 0)
		failure = &err;
	fd_close(&asked->fd);
	if (failure) {
		reply.code = failure->code;
		(void)snprintf(reply.text, sizeof(reply.text), "%.250s", failure->text);
	}
	return heard && send(connection, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
	       !failure;
}

static bool serve_command(struct duty *duty, size_t place)
{
	struct asked asked = {.fd = -1, .apart = duty->tasks.items[place].apart};
	bool goes_on = reply_to(duty, duty->events.items[place].fd, &asked, NULL);

	duty->tasks.items[place].apart = asked.apart;
	return goes_on;
}

static bool let_in(struct duty *duty, size_t place)
{
	int connection = accept4(duty->events.items[place].fd, NULL, NULL, SOCK_CLOEXEC);

	if (connection >= 0)
		watch(duty, connection, (struct task){serve_command});
	return true;
}

/* A handler may add to the lists, and so move them. */
static void work(struct duty *duty)
{
	for (size_t i = URGENT_EVENTS; i < duty->events.count; i++) {
		short news = duty->events.items[i].revents;

		if (news && (!(news & POLLIN) || !duty->tasks.items[i].work(duty, i))) {
			fd_close(&duty->events.items[i].fd);
			unmap_count(&duty->tasks.items[i].apart);
		}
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

/* Nothing tells when scratch space is full, and it may have room again by the end. */
static uint64_t plan_look(const struct duty *duty)
{
	bool has_news = duty->polls_scratch && !duty->tally->scratch_full;

	return has_news || duty->hearing.learns ? deadline_after(NS_PER_SECOND) : NO_DEADLINE;
}

/* Returns whether init has ended. Else a bound was passed, or the deadline cannot be held. */
static bool attend(struct duty *duty)
{
	struct ration ration = {0};
	uint64_t resume = 0;
	uint64_t next_look = plan_look(duty);

	for (;;) {
		bool resting = clock_now() < resume;
		uint64_t due =
			MIN(duty->tally->deadline, MIN(next_look, rounds_due(&duty->rounds)));

		if (poll_until(duty->events.items, resting ? URGENT_EVENTS : duty->events.count,
			       MIN(due, resting ? resume : NO_DEADLINE)) < 0)
			return false;
		if (duty->events.items[EVENT_INIT].revents)
			return true;
		duty->tally->timed_out = clock_now() >= duty->tally->deadline;
		if (duty->tally->timed_out || duty->events.items[EVENT_DEPUTY].revents ||
		    is_told_to_end(duty))
			return false;
		duty->tally->ended_by =
			rounds_make(&duty->rounds, duty->tally->started, duty->tally->deadline);
		if (duty->tally->ended_by)
			return false;
		if (clock_now() >= next_look) {
			look(duty, NULL, NULL);
			next_look = plan_look(duty);
		}
		if (resting)
			continue;
		work(duty);
		resume = ration_charge(&ration, hearing_cpu_time(&duty->hearing), clock_now());
	}
}

static void finish(struct duty *duty, bool init_has_ended)
{
	const struct charge *charge = duty->charge;
	bool ends_it = charge->vital || duty->tally->ended_by;

	look(duty, NULL, NULL);
	if (ends_it && (!init_has_ended || !charge->own_pid_namespace))
		deadline_end_container(charge, duty->init);
	if (ends_it || init_has_ended)
		duty->tally->ended = clock_now();
	rounds_finish(&duty->rounds);
	if (duty->deputy >= 0 && pidfd_send_signal(duty->deputy, SIGKILL, NULL, 0) == 0)
		waitid(P_PIDFD, (id_t)duty->deputy, &(siginfo_t){0}, WEXITED);

	/* Once an engine has reaped init, it may unmount the rootfs. */
	for (size_t i = 0; i < ARRAY_SIZE(duty->scratch.mounts); i++)
		fd_close(&duty->scratch.mounts[i]);
	hearing_end(&duty->hearing);
	if (init_has_ended && !charge->is_watched)
		duty->tally->wait_status = witness_wait_status(duty->init, duty->door);
}

static int settle_in(struct duty *duty, int creator, struct error *err)
{
	const struct charge *charge = duty->charge;
	const int keep[] = {creator, duty->door, charge->ward ? *charge->ward : -1,
			    duty->hearing.attempts.file};
	struct rlimit files;
	sigset_t heeded;

	if (aside_detach("redoubt-keeper", keep, ARRAY_SIZE(keep), err) < 0)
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
		watch(duty, event == EVENT_SIGNAL ? duty->signals : -1, (struct task){0});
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

static int take_over(struct duty *duty, int init, struct error *err)
{
	if (hearing_survey(&duty->hearing, duty->charge, -1, err) < 0)
		return -1;
	return adopt(duty, &(struct asked){.fd = init}, err);
}

void duty_run(const struct charge *charge, struct tally *tally, int creator, int door,
	      int attempts_file)
{
	struct duty duty = {.charge = charge,
			    .tally = tally,
			    .init = -1,
			    .deputy = -1,
			    .door = door,
			    .scratch = SCRATCH_WATCH_NONE,
			    .usage = USAGE_WATCH_NONE};
	struct error err;
	const struct error *failure;
	bool has_creator = true;

	duty.hearing = hearing_begin(&duty.arena, charge, attempts_file);
	failure = settle_in(&duty, creator, &err) < 0 ? &err : NULL;
	if (charge->ward && (failure || take_over(&duty, *charge->ward, &err) < 0))
		_exit(1);

	/* Until it has a container, it is of no use without its creator. */
	while (duty.init < 0 && has_creator)
		has_creator = hears_from(creator, door) &&
			      reply_to(&duty, creator, &(struct asked){.fd = -1}, failure);
	if (duty.init < 0)
		_exit(1);

	/* One that got no reply must not go on waiting for it. */
	if (has_creator)
		watch(&duty, creator, (struct task){serve_command});
	else
		close(creator);

	/* What the runtime needed to make the container would else stay for as long as that lives.
	 */
	if (charge->spent) {
		arena_free(charge->spent);
		malloc_trim(0);
	}
	finish(&duty, attend(&duty));

	/* Those who wait for our hanging up need not wait while our memory is freed. */
	fd_close_others(0, NULL, 0);
	_exit(0);
}
