#include "cgroup/limits.h"

#include <inttypes.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/log.h"
#include "cgroup/control.h"
#include "cgroup/limits_versions.h"
#include "cgroup/unit.h"

/* The files that v1 and v2 have in common. */
static void plan_common(const struct resources *resources, struct settings_list *list)
{
	const struct cpu_resources *cpu = &resources->cpu;
	int64_t pids = resources->pids.limit.value;

	/* 0 is a real limit here, but the container needs its first process. */
	if (resources->pids.limit.set)
		setting_add_limit(list, "pids.max", pids ? pids : 1, "max");
	if (cpu->idle.set)
		setting_add(list, "cpu.idle", cpu->idle.value ? 0 : SETTING_DEFAULT,
			    arena_printf(list->arena, "%" PRId64, cpu->idle.value));
	if (cpu->cpus)
		setting_add(list, "cpuset.cpus", 0, cpu->cpus);
	if (cpu->mems)
		setting_add(list, "cpuset.mems", 0, cpu->mems);
	FOR_EACH(device, &resources->rdma) {
		struct text line = {.arena = list->arena};

		text_add(&line, device->name);
		if (device->limits.hca_handles.set)
			text_printf(&line, " hca_handle=%u", device->limits.hca_handles.value);
		if (device->limits.hca_objects.set)
			text_printf(&line, " hca_object=%u", device->limits.hca_objects.value);
		setting_add(list, "rdma.max", 0, text_string(&line));
	}
}

/* These move, stop or kill processes, which is not for a list of limits to do. */
static bool is_action(const char *file)
{
	static const char *const actions[] = {"cgroup.procs", "cgroup.threads", "cgroup.kill",
					      "cgroup.freeze"};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (text_equal(file, actions[i]))
			return true;
	return false;
}

/* They come last, and so override the typed fields. */
static int plan_unified(const struct cgroup *cgroup, const struct pairs *unified,
			struct settings_list *list, struct error *err)
{
	FOR_EACH(entry, unified) {
		struct strings lines = text_split(list->arena, entry->value ?: "", "\n");

		if (cgroup->layout != CGROUP_V2)
			return fail(err, "invalid configuration: \"unified\" needs cgroup v2");
		if (is_action(entry->key))
			return fail(err, "invalid configuration: \"%s\" is no limit", entry->key);
		FOR_EACH(line, &lines)
			setting_add(list, entry->key, 0, *line);
		if (!lines.count)
			setting_add(list, entry->key, 0, "\n");
	}
	return 0;
}

/* An idle cgroup has no weight: the kernel refuses one, and forgets it on the way out. */
static void drop_weight_if_idle(struct settings_list *list)
{
	size_t kept = 0;

	if (!text_equal(settings_value(list, "cpu.idle"), "1"))
		return;
	FOR_EACH(setting, list)
		if (!text_equal(setting->file, "cpu.weight") &&
		    !text_equal(setting->file, "cpu.shares"))
			list->items[kept++] = *setting;
		else if (!(setting->flags & SETTING_DEFAULT))
			list->dropped_weight = true;
	list->count = kept;
}

static const char *controller_of(struct arena *arena, const struct setting *setting)
{
	return arena_copy(arena, setting->file, strcspn(setting->file, "."));
}

/* Why a controller is missing, and for an ordinary user what would bring it. */
static const char *absence(const struct cgroup *cgroup)
{
	if (!cgroup->rootless)
		return "the host has no such controller";
	if (cgroup->layout != CGROUP_V2)
		return "none is delegated to this user; limits need root, or a host with cgroup v2";
	if (!cgroup->unit.name)
		return "none is delegated to this user; use --systemd-cgroup, which is Podman's "
		       "--cgroup-manager systemd, in a login session";
	return "it is not delegated to this user; add it to Delegate= of user@.service";
}

int limits_plan(struct arena *arena, const struct cgroup *cgroup, const struct resources *resources,
		struct settings_list *list, struct error *err)
{
	struct resources rounded = *resources;
	struct cpu_resources *cpu = &rounded.cpu;

	*list = (struct settings_list){.arena = arena};
	if (cgroup->unit.name)
		cpu->quota.value = unit_round_quota(OR_ZERO(cpu->quota),
						    OR_ZERO(cpu->period) ?: DEFAULT_CPU_PERIOD);
	if (OR_ZERO(resources->memory.kernel) > 0 || OR_ZERO(resources->memory.kernel_tcp) > 0)
		log_debug("kernel memory has no limit of its own: the memory limit bounds it");
	if ((cgroup->layout == CGROUP_V2 ? limits_plan_v2 : limits_plan_v1)(&rounded, list, err) <
	    0)
		return -1;
	plan_common(resources, list);
	if (plan_unified(cgroup, &resources->unified, list, err) < 0)
		return -1;
	drop_weight_if_idle(list);
	FOR_EACH(setting, list) {
		const char *controller = controller_of(arena, setting);

		if (!(setting->flags & SETTING_DEFAULT) && !cgroup_directory(cgroup, controller))
			return fail(err,
				    "cannot set %s limit: container could not join or create "
				    "cgroup: %s",
				    controller, absence(cgroup));
	}
	return 0;
}

/* Engines ask for no swap whatever the kernel can do, and runc lets that pass. */
static int report_unbounded_swap(const struct settings_list *list, struct error *err)
{
	static const char reason[] = "the host has swap, and the cgroup has no swap accounting";
	struct sysinfo host;

	if (sysinfo(&host) == 0 && !host.totalswap)
		return 0;
	if (list->policy_bans_swap)
		return fail_code(err, EOPNOTSUPP, "cannot apply the policy's memory.no_swap: %s",
				 reason);
	log_warning("the container can swap beyond its limit: %s", reason);
	return 0;
}

static int apply_setting(const struct settings_list *list, const struct cgroup *cgroup,
			 const struct setting *setting, struct error *err)
{
	const char *controller = controller_of(list->arena, setting);
	const struct cgroup_directory *directory = cgroup_directory(cgroup, controller);

	if (!directory || control_write(directory->path, setting->file, setting->value, err) == 0)
		return 0;
	if (err->code == ENOENT && setting->other_file &&
	    control_write(directory->path, setting->other_file, setting->other_value, err) == 0)
		return 0;
	if (err->code == ENOENT && setting->flags & SETTING_OPTIONAL)
		return 0;
	if (err->code == ENOENT && setting->flags & SETTING_NO_SWAP &&
	    (directory->controllers ||
	     access(arena_printf(list->arena, "%s/memory.max", directory->path), F_OK) == 0))
		return report_unbounded_swap(list, err);

	/* Engines take "no such file" for a missing program, so it is said in other words. */
	if (err->code == ENOENT)
		return fail_code(
			err, EOPNOTSUPP,
			"cannot set %s limit: %s has no %s: the kernel lacks that setting, or %s",
			controller, directory->path, setting->file, absence(cgroup));
	return fail_context(err, "cannot set %s limit", controller);
}

/* A write that waited for such a one would undo it. */
static bool is_overridden(const struct settings_list *list, const struct setting *setting)
{
	for (const struct setting *later = setting + 1; later < list->items + list->count; later++)
		if (text_equal(later->file, setting->file))
			return true;
	return false;
}

/*
 * The kernel checks a value against its neighbours as they are now: memory against memory+swap, a
 * period against the quota. The right order depends on the old values, so a write that is refused
 * as invalid waits for the others, for as long as any of them gets through.
 */
int limits_apply(const struct cgroup *cgroup, const struct settings_list *list, bool fresh,
		 struct error *err)
{
	struct settings_list pending = *list;

	if (list->dropped_weight)
		log_warning(
			"unable to apply both a CPU weight and cpu.idle: the weight is ignored");
	while (pending.count) {
		struct settings_list refused = {.arena = list->arena};
		struct error first;

		FOR_EACH(setting, &pending) {
			if ((fresh && setting->flags & SETTING_DEFAULT) ||
			    apply_setting(list, cgroup, setting, err) == 0)
				continue;
			if (err->code != EINVAL || is_overridden(&pending, setting))
				return -1;
			if (!refused.count)
				first = *err;
			*list_add(list->arena, &refused) = *setting;
		}
		if (refused.count == pending.count) {
			*err = first;
			return -1;
		}
		pending = refused;
	}
	return 0;
}

static const char *present_value(struct arena *arena, const struct cgroup *cgroup,
				 const struct setting *setting)
{
	const struct cgroup_directory *directory =
		cgroup_directory(cgroup, controller_of(arena, setting));
	struct error ignored;
	const char *value =
		directory ? control_read(arena, directory->path, setting->file, &ignored) : NULL;

	if (!value || strchr(value, '\n'))
		return NULL;
	return *value ? value : "\n";
}

struct settings_list limits_snapshot(const struct cgroup *cgroup, const struct settings_list *list)
{
	struct settings_list snapshot = {.arena = list->arena};

	FOR_EACH(setting, list) {
		struct setting old = {setting->file};

		old.value = present_value(list->arena, cgroup, &old);
		if (!old.value && setting->other_file) {
			old.file = setting->other_file;
			old.value = present_value(list->arena, cgroup, &old);
		}
		if (old.value && !strchr(setting->value, ':') &&
		    !settings_value(&snapshot, old.file))
			*list_add(list->arena, &snapshot) = old;
	}
	return snapshot;
}

int limits_restore(const struct cgroup *cgroup, const struct settings_list *snapshot,
		   struct error *err)
{
	struct settings_list changed = {.arena = snapshot->arena};

	FOR_EACH(old, snapshot)
		if (!text_equal(old->value, present_value(snapshot->arena, cgroup, old)))
			*list_add(snapshot->arena, &changed) = *old;
	return limits_apply(cgroup, &changed, false, err);
}
