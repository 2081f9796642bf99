/* An execution while it runs: its streams, and its limits on time and output. */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "cgroup/usage.h"
#include "launch/backend.h"
#include "sandbox/execution_state.h"

#define LEAST_CPU_CHECK_GAP (2 * NS_PER_MS)
#define LEAST_MEMORY_CHECK_GAP (20 * NS_PER_MS)
#define MOST_MEMORY_CHECK_GAP NS_PER_SECOND

/* In a poll set, after the streams. */
enum { EVENT_END = STREAM_COUNT, EVENT_CANCEL, EVENT_SIGNAL, ATTENDED_EVENTS };

_Static_assert(EVENT_END + 1 == EXECUTION_EVENTS, "callers make room for these");

static uint64_t nanoseconds(uint64_t milliseconds)
{
	return milliseconds && milliseconds < NO_DEADLINE / 2 / NS_PER_MS ? milliseconds * NS_PER_MS
									  : NO_DEADLINE;
}

/* The kernel keeps a peak only for each process, and forgets that of one which nobody reaps. */
static void check_memory(struct execution *execution, uint64_t now)
{
	uint64_t held = cgroup_read_anonymous_memory(execution->cgroup);
	uint64_t gap = (now - execution->started) / 8;

	execution->peak_rss_bytes = MAX(execution->peak_rss_bytes, held);
	execution->memory_check =
		now + MIN(MAX(gap, LEAST_MEMORY_CHECK_GAP), MOST_MEMORY_CHECK_GAP);
}

static int end_with(struct execution *execution, enum verdict verdict, struct error *err)
{
	if (execution->killed || execution->ended)
		return 0;
	check_memory(execution, clock_now());
	if (execution->ways->kill(execution, err) < 0)
		return -1;
	execution->killed = true;
	execution->result.verdict = verdict;
	return 0;
}

int execution_cancel(struct execution *execution, struct error *err)
{
	execution->result.cancelled |= !execution->killed && !execution->ended;
	return end_with(execution, VERDICT_SIGNALED, err);
}

static int check_cpu_time(struct execution *execution, struct error *err)
{
	uint64_t limit = nanoseconds(execution->limits.cpu_ms);
	uint64_t used;

	if (cgroup_read_cpu_time(execution_meter(execution), &used, err) < 0)
		return -1;
	used -= execution->cpu_before;
	if (used >= limit)
		return end_with(execution, VERDICT_CPU, err);
	execution->cpu_check =
		deadline_after(MAX((limit - used) / (uint64_t)get_nprocs(), LEAST_CPU_CHECK_GAP));
	return 0;
}

static uint64_t own_deadline(const struct execution *execution)
{
	return execution->keeper_has_deadline ? NO_DEADLINE : execution->deadline;
}

static int keep_limits(struct execution *execution, struct error *err)
{
	uint64_t now = clock_now();

	if (execution->killed)
		return 0;
	if (execution->streams.overflowed)
		return end_with(execution, VERDICT_OUTPUT, err);
	if (now >= own_deadline(execution))
		return end_with(execution, VERDICT_TIMEOUT, err);
	if (now >= execution->memory_check)
		check_memory(execution, now);
	return now >= execution->cpu_check ? check_cpu_time(execution, err) : 0;
}

int execution_begin(struct execution *execution, struct error *err)
{
	execution->cpu_check = NO_DEADLINE;
	if (execution->count)
		cgroup_read_usage(execution_meter(execution), &execution->usage_before);
	if (streams_begin(&execution->streams, execution->limits.output_bytes ?: UINT64_MAX, err) <
	    0)
		return -1;
	if (!execution->limits.cpu_ms)
		return 0;
	if (cgroup_read_cpu_time(execution_meter(execution), &execution->cpu_before, err) < 0)
		return fail_context(err, "a limit on CPU time needs a cgroup that counts it");
	return check_cpu_time(execution, err);
}

void execution_start_clock(struct execution *execution, uint64_t now)
{
	uint64_t allowed = nanoseconds(execution->limits.wall_ms);

	execution->started = now;
	execution->deadline = allowed == NO_DEADLINE ? NO_DEADLINE : now + allowed;
	execution->memory_check = now + LEAST_MEMORY_CHECK_GAP;
}

void execution_check_scratch(struct execution *execution)
{
	struct statfs space;

	if (execution->scratch < 0 || fstatfs(execution->scratch, &space) < 0 ||
	    (space.f_bavail && space.f_ffree))
		return;
	execution->scratch_was_full = true;

	/* A file of one byte takes a whole block, so small files can use up the blocks first. */
	execution->scratch_had_too_many_files |=
		!space.f_ffree || space.f_files - space.f_ffree >= space.f_blocks;
}

uint64_t execution_want(const struct execution *execution, struct pollfd wanted[EXECUTION_EVENTS])
{
	streams_want(&execution->streams, wanted);
	wanted[EVENT_END] =
		(struct pollfd){execution->ended ? -1 : execution->program->pidfd, POLLIN};
	if (execution->ended || execution->killed)
		return NO_DEADLINE;
	return MIN(own_deadline(execution), MIN(execution->cpu_check, execution->memory_check));
}

static int finish(struct execution *execution, struct error *err)
{
	execution->result.usage.wall_ms = (clock_now() - execution->started) / NS_PER_MS;
	if (execution->ways->reap(execution, err) < 0)
		return -1;
	execution->ended = true;
	streams_end(&execution->streams);
	execution_judge(execution);
	execution->ways->conclude(execution);
	return 1;
}

int execution_step(struct execution *execution, const struct pollfd ready[EXECUTION_EVENTS],
		   struct error *err)
{
	if (!execution->ended)
		execution_check_scratch(execution);
	if (!execution->ended && ready[EVENT_END].revents)
		return finish(execution, err);
	streams_move(&execution->streams, ready);
	return execution->ended ? 1 : keep_limits(execution, err);
}

bool execution_holds_output(const struct execution *execution)
{
	return streams_hold_output(&execution->streams);
}

int execution_signal(struct execution *execution, int signal, struct error *err)
{
	if (pidfd_send_signal(execution->program->pidfd, signal, NULL, 0) < 0 && errno != ESRCH)
		return fail_errno(err, "pass on a signal");
	return 0;
}

int execution_terminal(const struct execution *execution)
{
	return execution->program->terminal;
}

void execution_resize(struct execution *execution, struct console_size size)
{
	const struct winsize window = {(unsigned short)size.height, (unsigned short)size.width};

	if (execution->program->terminal >= 0)
		ioctl(execution->program->terminal, TIOCSWINSZ, &window);
}

/* The line lists its pid in each namespace, the innermost last. */
pid_t execution_inner_pid(const struct execution *execution)
{
	AUTO_FREE struct arena arena = {0};
	struct text status = {.arena = &arena};
	const char *path = arena_printf(&arena, "/proc/%d/status", execution->program->pid);
	struct strings lines;
	struct error gone;
	uint32_t pid = 0;

	if (execution->count)
		return execution->count->pid;
	file_read(AT_FDCWD, path, MIB, &status, &gone);
	lines = text_split(&arena, text_string(&status), "\n");
	FOR_EACH(line, &lines)
		if (text_after(*line, "NSpid:\t"))
			parse_u32(strrchr(*line, '\t') + 1, &pid);
	return (pid_t)pid;
}

const struct job_limits *execution_limits(const struct execution *execution)
{
	return &execution->limits;
}

const struct job_result *execution_result(const struct execution *execution)
{
	return &execution->result;
}

static int take_signal(struct execution *execution, int signals, struct error *err)
{
	struct signalfd_siginfo caught;
	struct winsize window;

	if (read(signals, &caught, sizeof(caught)) != sizeof(caught))
		return fail_errno(err, "read a signal");
	if (caught.ssi_signo == SIGWINCH) {
		if (ioctl(execution->streams.of[STREAM_INPUT].outside, TIOCGWINSZ, &window) == 0)
			execution_resize(execution,
					 (struct console_size){window.ws_row, window.ws_col});
		return 0;
	}

	/* A program may ignore Ctrl-C, but whoever is at the terminal has the last word. */
	if (caught.ssi_signo == SIGINT && caught.ssi_code == SI_KERNEL &&
	    ++execution->interrupts > 1)
		return end_with(execution, VERDICT_SIGNALED, err);
	return execution_signal(execution, (int)caught.ssi_signo, err);
}

int execution_attend(struct execution *execution, struct interruptions interruptions,
		     struct error *err)
{
	struct pollfd events[ATTENDED_EVENTS] = {[EVENT_CANCEL] = {interruptions.cancel, POLLIN},
						 [EVENT_SIGNAL] = {interruptions.signals, POLLIN}};

	for (;;) {
		int ended;

		if (poll_until(events, ATTENDED_EVENTS, execution_want(execution, events)) < 0)
			return fail_errno(err, "poll");
		ended = execution_step(execution, events, err);
		if (ended)
			return ended < 0 ? -1 : 0;
		if (events[EVENT_SIGNAL].revents &&
		    take_signal(execution, interruptions.signals, err) < 0)
			return -1;
		if (events[EVENT_CANCEL].revents) {
			events[EVENT_CANCEL].fd = -1;
			if (execution_cancel(execution, err) < 0)
				return -1;
		}
	}
}

void execution_add_line(struct execution *execution, int stream, const char *line)
{
	streams_add_line(&execution->streams, stream, line);
}

int execution_flush(struct execution *execution, struct interruptions interruptions,
		    struct error *err)
{
	struct error *failure = &execution->streams.failure;

	streams_flush(&execution->streams, execution->deadline,
		      (int[]){interruptions.cancel, interruptions.signals});
	if (!failure->code)
		return 0;
	*err = *failure;
	failure->code = 0;
	return -1;
}

void execution_close(struct execution *execution)
{
	if (execution)
		execution->ways->close(execution);
}
