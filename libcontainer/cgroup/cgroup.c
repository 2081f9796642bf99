#include "cgroup/cgroup.h"

#include <inttypes.h>

#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/devices.h"
#include "cgroup/directories.h"
#include "cgroup/limits.h"

int cgroup_create(struct arena *arena, const struct cgroup *cgroup,
		  const struct cgroup_request *request, struct error *err)
{
	const struct resources *resources = &request->spec->platform.resources;
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	struct settings_list settings;
	struct device_filter devices;
	int fresh;

	if (limits_plan(arena, cgroup, resources, &settings, err) < 0 ||
	    device_filter_plan(arena, &resources->devices, &devices, err) < 0)
		return -1;
	fresh = directories_make(arena, cgroup, &resources->cpu, err);
	if (fresh < 0)
		return fail_context(err, "unable to apply cgroup configuration");
	if (limits_apply(cgroup, &settings, fresh, err) < 0 ||
	    device_filter_apply(arena, cgroup, &devices, err) < 0)
		return -1;
	if (request->owner.set && unified && cgroup->layout == CGROUP_V2)
		return directories_delegate(arena, unified->path, request->owner.value, err);
	return 0;
}

int cgroup_adopt(struct arena *arena, const struct cgroup *cgroup,
		 const struct cgroup_request *request, pid_t pid, struct error *err)
{
	(void)request;
	FOR_EACH(directory, &cgroup->directories)
		if (directory->owned && control_write(directory->path, "cgroup.procs",
						      arena_printf(arena, "%d", pid), err) < 0)
			return -1;
	return 0;
}

/* v2 keeps in one file, or as a difference, what an update may name only half of. */
static int complete_update(struct arena *arena, const char *path, struct resources *update,
			   struct error *err)
{
	struct cpu_resources *cpu = &update->cpu;
	uint64_t limit, quota, period;
	const char *both;

	if (update->memory.swap.value > 0 && !update->memory.limit.value) {
		if (control_read_number(path, "memory.max", NULL, &limit, err) < 0)
			return -1;
		update->memory.limit.value = (int64_t)limit;
	}
	if (!cpu->quota.value == !cpu->period.value)
		return 0;
	both = control_read(arena, path, "cpu.max", err);
	if (!both)
		return -1;
	if (!strchr(both, ' ') || !control_parse_number(both, NULL, &quota) ||
	    !control_parse_number(strchr(both, ' ') + 1, NULL, &period))
		return fail(err, "%s/cpu.max is malformed", path);
	cpu->quota.value = cpu->quota.value ?: (int64_t)quota;
	cpu->period.value = cpu->period.value ?: period;
	return 0;
}

/* v1 refuses a limit below the usage by itself; v2 would call the OOM killer. */
static int check_usage(const char *path, const struct memory_resources *memory, struct error *err)
{
	uint64_t usage;

	if (!memory->check_before_update.value ||
	    control_read_number(path, "memory.current", NULL, &usage, err) < 0)
		return 0;
	if (memory->swap.value > 0 && (uint64_t)memory->swap.value <= usage)
		return fail(err, "rejecting memory+swap limit %" PRId64 " <= usage %" PRIu64,
			    memory->swap.value, usage);
	if (memory->limit.value > 0 && (uint64_t)memory->limit.value <= usage)
		return fail(err, "rejecting memory limit %" PRId64 " <= usage %" PRIu64,
			    memory->limit.value, usage);
	return 0;
}

int cgroup_update(struct arena *arena, const struct cgroup *cgroup, const struct resources *update,
		  struct error *err)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	struct resources whole = *update;
	struct settings_list settings;

	if (claim_require(cgroup, err) < 0)
		return -1;
	if (unified && cgroup->layout == CGROUP_V2 &&
	    (check_usage(unified->path, &update->memory, err) < 0 ||
	     complete_update(arena, unified->path, &whole, err) < 0))
		return -1;
	if (limits_plan(arena, cgroup, &whole, &settings, err) < 0)
		return -1;
	return limits_apply(cgroup, &settings, false, err);
}

int cgroup_destroy(const struct cgroup *cgroup, struct error *err)
{
	int claim = claim_check(cgroup, err);

	if (claim < 0)
		return -1;
	if (claim == CLAIM_OTHER || directories_remove(cgroup, claim == CLAIM_OURS, err) == 0)
		return 0;

	/* What lives in a cgroup that we never claimed is not ours. */
	if (claim == CLAIM_NONE && err->code == EBUSY)
		return 0;
	return fail_context(err, "unable to remove the container's cgroup");
}
