/* The paths of /proc and /sys that every container gets masked or read-only. */
#include <sched.h>

#include "policy/steps.h"

/* They show the host's hardware, memory or timing. */
static const char *const masked_paths[] = {
	"/proc/acpi",
	"/proc/asound",
	"/proc/interrupts",
	"/proc/kcore",
	"/proc/keys",
	"/proc/latency_stats",
	"/proc/sched_debug",
	"/proc/scsi",
	"/proc/timer_list",
	"/sys/firmware",
	"/sys/devices/virtual/powercap",
	NULL,
};

/* They control the whole machine. */
static const char *const read_only_paths[] = {
	"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger", NULL,
};

static size_t add_missing(struct arena *arena, struct strings *list, const char *const *paths)
{
	size_t before = list->count;

	for (; paths && *paths; paths++)
		if (!strings_contain(list, *paths))
			strings_add(arena, list, *paths);
	return list->count - before;
}

void mask_kernel_files(const struct pass *pass, struct spec *spec)
{
	size_t added;

	if (!pass->policy->mounts.restricted || pass->policy->mounts.allow_unmasked ||
	    !spec_namespace(spec, CLONE_NEWNS))
		return;
	added = add_missing(pass->arena, &spec->platform.masked_paths, masked_paths) +
		add_missing(pass->arena, &spec->platform.masked_paths,
			    pass->facts->throttle_counters.items) +
		add_missing(pass->arena, &spec->platform.readonly_paths, read_only_paths);
	if (added)
		pass_note(pass, "mounts.allow_unmasked",
			  "%zu more paths of /proc and /sys are masked or read-only", added);
}
