#include "keeper/witness.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/inroot.h"
#include "cgroup/control.h"
#include "keeper/tally.h"

/* The first version of the kernel's struct pidfd_info. */
struct process_facts {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_PROCESS_FACTS _IOWR(0xFF, 11, struct process_facts)
#define FACT_WAIT_STATUS (1ULL << 3)

/* The root is an overlay, which gives its upper layer's figures. /run has a share to itself. */
struct scratch_watch witness_scratch(const struct hardening *hardening, int root)
{
	struct scratch_watch watch = SCRATCH_WATCH_NONE;

	if (!hardening->scratch_bytes)
		return watch;
	watch.mounts[0] = fcntl(root, F_DUPFD_CLOEXEC, 0);
	if (strings_contain(&hardening->scratch_paths, "/run"))
		watch.mounts[1] = open_resolving(root, "run", O_PATH, 0, RESOLVE_NO_SYMLINKS);
	return watch;
}

uint32_t witness_fullness(const struct scratch_watch *watch)
{
	uint32_t full = 0;

	for (size_t i = 0; i < ARRAY_SIZE(watch->mounts); i++) {
		struct statfs space;

		if (watch->mounts[i] < 0 || fstatfs(watch->mounts[i], &space) < 0)
			continue;
		if (space.f_blocks && !space.f_bavail)
			full |= FULL_OF_BYTES;
		if (space.f_files && !space.f_ffree)
			full |= FULL_OF_FILES;
	}
	return full;
}

static const struct {
	const char *file, *key;
	size_t member; /* of struct cgroup_usage */
	uint64_t unit;
} counters[] = {
	{"memory.events", "oom_kill", offsetof(struct cgroup_usage, oom_kills), 1},
	{"pids.events", "max", offsetof(struct cgroup_usage, pids_denied), 1},
	{"pids.peak", NULL, offsetof(struct cgroup_usage, peak_pids), 1},
	{"memory.peak", NULL, offsetof(struct cgroup_usage, peak_memory), 1},
	{"cpu.stat", "usage_usec", offsetof(struct cgroup_usage, cpu_ns), 1000},
};

_Static_assert(ARRAY_SIZE(counters) == ARRAY_SIZE(USAGE_WATCH_NONE.files), "one file for each");

/* The files are always readable, so an epoll instance stands for their changes. */
int witness_cgroup(const struct cgroup *cgroup, struct usage_watch *watch)
{
	const struct cgroup_directory *directory = cgroup_directory(cgroup, NULL);
	struct epoll_event change = {.events = EPOLLPRI};
	struct error ignored;
	int changes;

	if (cgroup->layout != CGROUP_V2 || !directory)
		return -1;
	changes = epoll_create1(EPOLL_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		watch->files[i] =
			control_open(directory->path, counters[i].file, O_RDONLY, &ignored);
		if (changes >= 0 && watch->files[i] >= 0)
			epoll_ctl(changes, EPOLL_CTL_ADD, watch->files[i], &change);
	}
	return changes;
}

bool witness_usage(const struct usage_watch *watch, struct cgroup_usage *usage)
{
	AUTO_FREE struct arena arena = {0};
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		const char *text =
			watch->files[i] < 0 ? NULL : control_reread(&arena, watch->files[i]);
		struct optional_u64 *figure = (void *)((char *)usage + counters[i].member);
		uint64_t number;

		if (text && control_parse_number(text, counters[i].key, &number))
			*figure = (struct optional_u64){number * counters[i].unit, true};
		any |= text != NULL;
	}
	return any;
}

int witness_wait_status(int pidfd, int impatient)
{
	struct pollfd events[] = {{.fd = pidfd}, {.fd = impatient, .events = POLLIN}};
	struct process_facts facts = {.mask = FACT_WAIT_STATUS};

	if (ioctl(pidfd, GET_PROCESS_FACTS, &facts) < 0 && errno != ESRCH)
		return -1;
	poll_until(events, ARRAY_SIZE(events), deadline_after(NS_PER_SECOND));
	facts.mask = FACT_WAIT_STATUS;
	if (ioctl(pidfd, GET_PROCESS_FACTS, &facts) < 0 || !(facts.mask & FACT_WAIT_STATUS))
		return -1;
	return facts.wait_status;
}
