/* A stand-in while its program runs: signals go in, and reports come out. */
#include <linux/audit.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/number.h"
#include "gvisor/watch.h"

void watch_complain(const struct attendant *self, const char *text)
{
	struct arena *arena = self->request.arena;
	const char *line = arena_printf(arena, "%s\n", text_printable(arena, text));

	fd_write_all(STDERR_FILENO, line, strlen(line));
}

static void count(struct guest_count *count, const struct guest_report *report)
{
	const struct denial denial = {AUDIT_ARCH_X86_64, (uint32_t)report->detail, 1,
				      DENIAL_PROFILE, (uint16_t)report->value};

	if (report->kind == REPORT_DENIED)
		denials_record(&count->denials, &denial);
	if (report->kind == REPORT_STARTED)
		count->pid = report->value;
	if (report->kind == REPORT_ENDED)
		count->peak_rss_bytes = report->detail * KIB;
	if (report->kind == REPORT_TASKS) {
		count->peak_tasks = (uint32_t)report->value;
		count->reached_task_limit |= report->detail && count->peak_tasks >= report->detail;
	}
}

bool watch_read_report(struct attendant *self, struct guest_report *report)
{
	if (TEMP_FAILURE_RETRY(recv(self->guest, report, sizeof(*report), MSG_WAITALL)) !=
	    sizeof(*report))
		return false;
	if (self->options.count)
		count(self->options.count, report);
	return true;
}

/* A signal for a process that has just ended is no error. */
static void pass_on(const struct attendant *self, int signal, enum signal_reach reach)
{
	const pid_t targets[] = {[REACH_PROCESS] = self->program_pid,
				 [REACH_EVERY_PROCESS] = 0,
				 [REACH_FOREGROUND] = self->guest_pid};
	struct error ignored;

	sentry_signal(targets[reach], signal, reach, &ignored);
}

static int obey(struct attendant *self, struct request request, struct error *err)
{
	if (request.kind == REQUEST_SIGNAL || request.kind == REQUEST_SIGNAL_ALL)
		pass_on(self, (int)request.value,
			request.kind == REQUEST_SIGNAL ? REACH_PROCESS : REACH_EVERY_PROCESS);
	else if (request.kind == REQUEST_HOST_NETWORK)
		self->host_network = (struct optional_bool){request.value, true};
	else
		self->limits[request.kind] = request.value;
	if (request.kind < REQUEST_LIMITS && self->sentry)
		return sentry_set_limits(self->limits, err);
	return 0;
}

/* What the host's kernel sends comes from the terminal, but for the news of our own children. */
int watch_take_signals(struct attendant *self, struct error *err)
{
	struct signalfd_siginfo caught;
	struct request request;

	while (read(self->signals, &caught, sizeof(caught)) == sizeof(caught)) {
		bool from_kernel = caught.ssi_code > 0;

		if (!self->request.confine.is_exec && request_read(&caught, &request)) {
			if (obey(self, request, err) < 0)
				return -1;
		} else if (!from_kernel || caught.ssi_signo != SIGCHLD) {
			pass_on(self, (int)caught.ssi_signo,
				from_kernel ? REACH_FOREGROUND : REACH_PROCESS);
		}
	}
	return 0;
}

/* As pid 1: the sentry, the gofer and every tether fall to us. */
static void reap_orphans(struct attendant *self)
{
	pid_t ended;
	int status;

	while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
		if (ended == self->sentry)
			self->sentry_status = (struct optional_u32){(uint32_t)status, true};
}

/* The sentry exits as the first guest program does, unless it has crashed or been killed. */
static int status_without_report(const struct attendant *self)
{
	struct arena *arena = self->request.arena;
	const char *last_words;

	if (!self->sentry)
		return SIGKILL;
	last_words = runsc_last_words(arena);
	if (last_words)
		watch_complain(self,
			       arena_printf(arena, "redoubt: gVisor has failed: %s", last_words));
	return (int)self->sentry_status.value;
}

/*
 * Keeps the caller's sub-cgroup populated for as long as the program's descendants live. When it is
 * killed with that cgroup, the supervisor sees the hang-up and kills them.
 */
static void leave_tether(struct attendant *self)
{
	struct guest_report report;

	if (fork() != 0)
		return;
	fd_close_others(0, &self->guest, 1);
	while (watch_read_report(self, &report))
		;
	_exit(0);
}

int watch_until_end(struct attendant *self)
{
	struct pollfd events[] = {{self->guest, POLLIN}, {self->signals, POLLIN}};
	struct guest_report report;
	struct error err;

	for (;;) {
		reap_orphans(self);

		/* The supervisor's last report may still be unread when the sentry ends. */
		if (events[0].fd < 0 && (!self->sentry || self->sentry_status.set))
			return status_without_report(self);
		if (poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) < 0)
			return SIGKILL;
		if (events[1].revents && watch_take_signals(self, &err) < 0)
			watch_complain(self, err.text);
		if (!events[0].revents)
			continue;
		if (!watch_read_report(self, &report))
			events[0].fd = -1;
		else if (report.kind == REPORT_OFFSET && report.value < self->order.descriptors)
			lseek(report.value, (off_t)report.detail, SEEK_SET);
		else if (report.kind == REPORT_ENDED)
			break;
	}
	if (!report.is_last)
		leave_tether(self);
	return report.value;
}
