#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/limits.h"
#include "cgroup/systemd.h"

/* v1 refuses a limit below the usage by itself; v2 would call the OOM killer. */
static int check_usage(const char *path, const struct memory_resources *memory, struct error *err)
{
	uint64_t usage;

	if (!OR_ZERO(memory->check_before_update) ||
	    control_read_number(path, "memory.current", NULL, &usage, err) < 0)
		return 0;
	if (OR_ZERO(memory->swap) > 0 && (uint64_t)OR_ZERO(memory->swap) <= usage)
		return fail(err, "rejecting memory+swap limit %" PRId64 " <= usage %" PRIu64,
			    OR_ZERO(memory->swap), usage);
	if (OR_ZERO(memory->limit) > 0 && (uint64_t)OR_ZERO(memory->limit) <= usage)
		return fail(err, "rejecting memory limit %" PRId64 " <= usage %" PRIu64,
			    OR_ZERO(memory->limit), usage);
	return 0;
}

/* The config's swap counts memory too, and v2 keeps the difference, so one half needs the other. */
static int complete_memory(const char *path, struct memory_resources *memory, struct error *err)
{
	bool lacks_limit = OR_ZERO(memory->swap) > 0 && !OR_ZERO(memory->limit);
	bool lacks_swap = OR_ZERO(memory->limit) > 0 && !OR_ZERO(memory->swap);
	uint64_t limit;
	uint64_t swap;

	if (!lacks_limit && !lacks_swap)
		return 0;
	if (control_read_number(path, "memory.max", NULL, &limit, err) < 0)
		return -1;
	if (lacks_limit) {
		memory->limit = (struct optional_i64){(int64_t)limit, true};
		return 0;
	}
	if (control_read_number(path, "memory.swap.max", NULL, &swap, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (limit < INT64_MAX / 2 && swap < INT64_MAX / 2)
		memory->swap = (struct optional_i64){(int64_t)(limit + swap), true};
	return 0;
}

static int read_bandwidth(struct arena *arena, const struct cgroup_directory *directory,
			  uint64_t *quota, uint64_t *period, struct error *err)
{
	const char *path = directory->path;
	const char *both;

	if (directory->controllers)
		return control_read_number(path, "cpu.cfs_quota_us", NULL, quota, err) < 0
			       ? -1
			       : control_read_number(path, "cpu.cfs_period_us", NULL, period, err);
	both = control_read(arena, path, "cpu.max", err);
	if (!both)
		return -1;
	if (!strchr(both, ' ') || !control_parse_number(both, NULL, quota) ||
	    !control_parse_number(strchr(both, ' ') + 1, NULL, period))
		return fail(err, "%s/cpu.max is malformed", path);
	return 0;
}

int cgroup_read_cpu(struct arena *arena, const struct cgroup *cgroup, struct cpu_resources *cpu,
		    struct error *err)
{
	const struct cgroup_directory *directory = cgroup_directory(cgroup, "cpu");
	uint64_t quota, period;

	if (!directory)
		return 0;
	if (read_bandwidth(arena, directory, &quota, &period, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	cpu->quota = (struct optional_i64){(int64_t)quota, true};
	cpu->period = (struct optional_u64){period, true};
	return 0;
}

/* v2 and systemd take a quota and its period only together. */
static int complete_cpu(struct arena *arena, const struct cgroup_directory *directory,
			struct cpu_resources *cpu, struct error *err)
{
	uint64_t quota, period, idle;

	/* Leaving the idle class resets the weight, so a cgroup that is not in it is left alone. */
	if (cpu->idle.set && !cpu->idle.value &&
	    control_read_number(directory->path, "cpu.idle", NULL, &idle, err) == 0 && !idle)
		cpu->idle.set = false;
	if (!OR_ZERO(cpu->quota) == !OR_ZERO(cpu->period))
		return 0;
	if (read_bandwidth(arena, directory, &quota, &period, err) < 0)
		return -1;
	cpu->quota = (struct optional_i64){OR_ZERO(cpu->quota) ?: (int64_t)quota, true};
	cpu->period = (struct optional_u64){OR_ZERO(cpu->period) ?: period, true};
	return 0;
}

/* To systemd, idle is one of the weights, so giving another weight leaves the idle class. */
static void end_idling_for_weight(const struct cgroup_directory *directory,
				  struct resources *update)
{
	struct error ignored;
	uint64_t idle;

	if ((OR_ZERO(update->cpu.shares) || pairs_get(&update->unified, "cpu.weight")) &&
	    !update->cpu.idle.set && !pairs_get(&update->unified, "cpu.idle") &&
	    control_read_number(directory->path, "cpu.idle", NULL, &idle, &ignored) == 0 && idle)
		update->cpu.idle = (struct optional_i64){0, true};
}

/*
 * v1 takes the period and the quota in two writes, and we may be killed between them. A shorter
 * period comes second, so that the limit in between is never above both the old and the new one.
 */
static void order_bandwidth(struct settings_list *list, const struct settings_list *present)
{
	static const char period_file[] = "cpu.cfs_period_us";
	const char *present_period = settings_value(present, period_file);
	uint64_t from, to;

	if (!present_period || !parse_u64(present_period, &from))
		return;
	for (size_t i = 0; i + 1 < list->count; i++) {
		struct setting period = list->items[i];

		if (text_equal(period.file, period_file) &&
		    text_equal(list->items[i + 1].file, "cpu.cfs_quota_us") &&
		    parse_u64(period.value, &to) && to < from) {
			list->items[i] = list->items[i + 1];
			list->items[i + 1] = period;
			return;
		}
	}
}

/* Whenever a property changes, systemd also resets these files, of which it cannot be told. */
static int tell_systemd(struct arena *arena, const struct cgroup *cgroup,
			const struct settings_list *settings, struct error *err)
{
	static const char *const reset[] = {"memory.oom.group", "memory.zswap.max",
					    "memory.zswap.writeback"};
	struct settings_list kept = {.arena = arena};

	for (size_t i = 0; i < ARRAY_SIZE(reset); i++)
		setting_add(&kept, reset[i], 0, "");
	kept = limits_snapshot(cgroup, &kept);
	if (systemd_update(arena, cgroup, settings, err) < 0)
		return -1;
	return limits_restore(cgroup, &kept, err);
}

int cgroup_update(struct arena *arena, const struct cgroup *cgroup, const struct resources *update,
		  struct error *err)
{
	const struct cgroup_directory *memory = cgroup_directory(cgroup, "memory");
	const struct cgroup_directory *cpu = cgroup_directory(cgroup, "cpu");
	struct resources whole = *update;
	struct settings_list settings, before;
	struct error undoing;

	if (claim_require(cgroup, err) < 0)
		return -1;
	if (memory && !memory->controllers &&
	    (check_usage(memory->path, &whole.memory, err) < 0 ||
	     complete_memory(memory->path, &whole.memory, err) < 0))
		return -1;
	if (cpu && cgroup->unit.name)
		end_idling_for_weight(cpu, &whole);
	if (cpu && (!cpu->controllers || cgroup->unit.name) &&
	    complete_cpu(arena, cpu, &whole.cpu, err) < 0)
		return -1;
	if (limits_plan(arena, cgroup, &whole, &settings, err) < 0)
		return -1;
	before = limits_snapshot(cgroup, &settings);
	order_bandwidth(&settings, &before);
	order_bandwidth(&before, &settings);

	/* The kernel comes first, so that systemd never keeps a value that it refuses. */
	if (limits_apply(cgroup, &settings, false, err) == 0 &&
	    (!cgroup->unit.name || tell_systemd(arena, cgroup, &settings, err) == 0))
		return 0;
	if (limits_restore(cgroup, &before, &undoing) < 0)
		log_warning("the update is only partly undone: %s", undoing.text);
	return -1;
}
