#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "cgroup/stats.h"
#include "cgroup/usage.h"
#include "commands/command.h"

struct events_options {
	const char *interval;
	bool stats;
};

static const struct flag events_flags[] = {
	{"interval", 0, FLAG_TEXT, offsetof(struct events_options, interval), "TIME",
	 "the time between two reports (default: 5s)"},
	{"stats", 0, FLAG_SWITCH, offsetof(struct events_options, stats), NULL,
	 "report the counters once, and exit"},
	{0},
};

static int print_event(const struct container *container, const char *type, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	json_open_object(&out, NULL);
	json_put_string(&out, "type", type);
	json_put_string(&out, "id", container->id);
	if (text_equal(type, "stats"))
		cgroup_put_stats(&out, "data", &container->summary.cgroup);
	json_close_object(&out);
	print_json(&out);
	return fflush(stdout) == 0 ? 0 : fail_errno(err, "write to standard output");
}

/* Until the container's first process ends, which the OOM killer may have caused. */
static int follow(const struct container *container, uint64_t interval, struct error *err)
{
	__attribute__((cleanup(cgroup_oom_watch_close))) struct cgroup_oom_watch watch;
	uint64_t next_report = deadline_after(interval);

	if (cgroup_oom_watch_open(&container->summary.cgroup, &watch, err) < 0)
		log_warning("no OOM events: %s", err->text);
	for (;;) {
		struct pollfd fds[] = {{container->init.pidfd, POLLIN}, {watch.fd, POLLIN}};
		int ready = poll_until(fds, ARRAY_SIZE(fds), next_report);
		int oom;

		if (ready < 0)
			return fail_errno(err, "wait for events");
		oom = watch.fd < 0 ? 0 : cgroup_oom_watch_read(&watch, err);
		if (oom < 0)
			return err->code == ENOENT ? 0 : -1;
		if (oom && print_event(container, "oom", err) < 0)
			return -1;
		if (fds[0].revents)
			return 0;
		if (clock_now() < next_report)
			continue;
		next_report = deadline_after(interval);
		if (print_event(container, "stats", err) < 0)
			return -1;
	}
}

static int run_events(struct invocation *call, struct error *err)
{
	const struct events_options *options = call->options;
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	uint64_t interval;
	int status;

	if (!parse_duration(options->interval ?: "5s", &interval) || !interval)
		return fail(err,
			    "invalid value \"%s\" for flag -interval: duration interval must be "
			    "greater than 0, such as 500ms or 5s",
			    options->interval);
	if (invocation_container(call, CONTAINER_READ, &container, err) < 0)
		return -1;
	status = container_status(&container, err);
	if (status < 0)
		return -1;
	if (status == CONTAINER_STOPPED || status == CONTAINER_CREATING)
		return fail(err, "container with id %s is not running", container.id);
	if (!cgroup_is_owned(&container.summary.cgroup))
		return fail(err, "the container has no cgroup of its own to report on");
	return options->stats ? print_event(&container, "stats", err)
			      : follow(&container, interval, err);
}

const struct command events_command = {
	.name = "events",
	.arguments = "ID",
	.summary = "report a container's use of resources, and when its memory runs out",
	.flags = events_flags,
	.options_size = sizeof(struct events_options),
	.least_args = 1,
	.most_args = 1,
	.parsed_output = true,
	.run = run_events,
};
