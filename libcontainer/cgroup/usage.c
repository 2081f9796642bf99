#include "cgroup/usage.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "cgroup/control.h"

static struct optional_u64 read_counter(const struct cgroup_directory *directory, const char *file,
					const char *key)
{
	struct optional_u64 counter = {0};
	struct error ignored;

	counter.set = directory && control_read_number(directory->path, file, key, &counter.value,
						       &ignored) == 0;
	return counter;
}

static const char *oom_file(const struct cgroup_directory *memory)
{
	return memory && memory->controllers ? "memory.oom_control" : "memory.events";
}

int cgroup_read_cpu_time(const struct cgroup *cgroup, uint64_t *nanoseconds, struct error *err)
{
	const struct cgroup_directory *directory =
		cgroup_directory(cgroup, "cpuacct") ?: cgroup_directory(cgroup, NULL);
	uint64_t microseconds;

	if (!directory)
		return fail_code(err, EOPNOTSUPP,
				 "the container has no cgroup that counts CPU time");
	if (directory->controllers)
		return control_read_number(directory->path, "cpuacct.usage", NULL, nanoseconds,
					   err);
	if (control_read_number(directory->path, "cpu.stat", "usage_usec", &microseconds, err) < 0)
		return -1;
	*nanoseconds = microseconds * 1000;
	return 0;
}

void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
	const struct cgroup_directory *memory = cgroup_directory(cgroup, "memory");
	const struct cgroup_directory *pids = cgroup_directory(cgroup, "pids");
	const char *peak =
		cgroup->layout == CGROUP_V2 ? "memory.peak" : "memory.max_usage_in_bytes";
	struct error ignored;

	*usage = (struct cgroup_usage){
		.peak_memory = read_counter(memory, peak, NULL),
		.peak_pids = read_counter(pids, "pids.peak", NULL),
		.pids_denied = read_counter(pids, "pids.events", "max"),
		.oom_kills = read_counter(memory, oom_file(memory), "oom_kill"),
	};
	usage->cpu_ns.set = cgroup_read_cpu_time(cgroup, &usage->cpu_ns.value, &ignored) == 0;
}

uint64_t cgroup_read_anonymous_memory(const struct cgroup *cgroup)
{
	return read_counter(cgroup_directory(cgroup, "memory"), "memory.stat",
			    cgroup->layout == CGROUP_V2 ? "anon" : "total_rss")
		.value;
}

uint64_t cgroup_read_memory(const struct cgroup *cgroup)
{
	return read_counter(cgroup_directory(cgroup, "memory"),
			    cgroup->layout == CGROUP_V2 ? "memory.current"
							: "memory.usage_in_bytes",
			    NULL)
		.value;
}

uint64_t cgroup_read_pids_denied(const struct cgroup *cgroup)
{
	return read_counter(cgroup_directory(cgroup, "pids"), "pids.events", "max").value;
}

static int watch_v1(const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int control = control_open(path, "memory.oom_control", O_RDONLY, err);
	AUTO_CLOSE int event = control < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (event < 0)
		return control < 0 ? -1 : fail_errno(err, "make an eventfd");
	if (control_write(path, "cgroup.event_control",
			  arena_printf(&arena, "%d %d", event, control), err) < 0)
		return -1;
	return fd_take(&event);
}

static int count_kills(struct cgroup_oom_watch *watch, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *text = control_reread(&arena, watch->events);

	if (!text && errno == ENODEV)
		errno = ENOENT;
	if (!text)
		return fail_errno(err, "read %s/memory.events", watch->directory->path);
	control_parse_number(text, "oom_kill", &watch->kills);
	return 0;
}

/* The file itself is always readable. Closing an inotify descriptor would wait for RCU. */
static int watch_v2(struct cgroup_oom_watch *watch, struct error *err)
{
	struct epoll_event change = {.events = EPOLLPRI};

	watch->events = control_open(watch->directory->path, "memory.events", O_RDONLY, err);
	if (watch->events < 0 || count_kills(watch, err) < 0)
		return -1;
	watch->fd = epoll_create1(EPOLL_CLOEXEC);
	if (watch->fd < 0 || epoll_ctl(watch->fd, EPOLL_CTL_ADD, watch->events, &change) < 0)
		return fail_errno(err, "watch %s/memory.events", watch->directory->path);
	return 0;
}

int cgroup_oom_watch_open(const struct cgroup *cgroup, struct cgroup_oom_watch *watch,
			  struct error *err)
{
	const struct cgroup_directory *memory = cgroup_directory(cgroup, "memory");

	*watch = (struct cgroup_oom_watch){.fd = -1, .events = -1, .directory = memory};
	if (!memory)
		return fail_code(err, EOPNOTSUPP, "the container has no memory cgroup");
	if (memory->controllers) {
		watch->fd = watch_v1(memory->path, err);
		return watch->fd < 0 ? -1 : 0;
	}
	if (watch_v2(watch, err) == 0)
		return 0;
	cgroup_oom_watch_close(watch);
	return -1;
}

int cgroup_oom_watch_read(struct cgroup_oom_watch *watch, struct error *err)
{
	const char *path = watch->directory->path;
	uint64_t before = watch->kills;
	eventfd_t count = 0;

	if (!watch->directory->controllers)
		return count_kills(watch, err) < 0 ? -1 : watch->kills > before;

	/* v1 also signals the removal of the cgroup. */
	if (eventfd_read(watch->fd, &count) < 0 && errno != EAGAIN)
		return fail_errno(err, "watch %s", path);
	if (access(path, F_OK) < 0)
		return fail_errno(err, "watch %s", path);
	return count > 0;
}

void cgroup_oom_watch_close(struct cgroup_oom_watch *watch)
{
	fd_close(&watch->fd);
	if (watch->directory)
		fd_close(&watch->events);
}
