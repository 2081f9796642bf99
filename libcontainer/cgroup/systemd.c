#include "cgroup/systemd.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/path.h"
#include "cgroup/bus.h"
#include "cgroup/control.h"
#include "cgroup/vacancy.h"

#define IDLE_WEIGHT_VERSION 252

const char *systemd_plan(struct arena *arena, const struct host *host,
			 const struct cgroup_request *request, struct systemd_unit *unit,
			 struct error *err)
{
	AUTO_BUS struct bus bus = {0};
	const char *manager = "";
	struct stat status;

	if (stat("/run/systemd/system", &status) < 0 && host->privileged) {
		error_set(err, EOPNOTSUPP,
			  "systemd not running on this host, cannot use systemd cgroups manager");
		return NULL;
	}

	/* Root of a user namespace may have a system of its own. */
	unit->user = !host->privileged &&
		     (stat("/run/systemd/system", &status) < 0 || status.st_uid != host->uid);
	if (unit_from_path(arena, request->spec->platform.cgroups_path, request->id, unit, err) < 0)
		return NULL;
	if (unit->user)
		manager = bus_open(&bus, true, err) < 0
				  ? NULL
				  : bus_manager_property(arena, &bus, "ControlGroup", err);
	return manager ? arena_printf(arena, "%s%s", manager, unit_cgroup(arena, unit)) : NULL;
}

/* Versions look like "252.38-1" or "v255". */
static bool has_idle_weight(struct arena *arena, struct bus *bus)
{
	struct error ignored;
	const char *text = bus_manager_property(arena, bus, "Version", &ignored) ?: "";
	uint32_t version;

	text += strcspn(text, "0123456789");
	return parse_u32(arena_copy(arena, text, strspn(text, "0123456789")), &version) &&
	       version >= IDLE_WEIGHT_VERSION;
}

/* `bus` is NULL for a mere check. */
static int add_limits(struct unit_properties *list, struct bus *bus, const struct cgroup *cgroup,
		      const struct settings_list *settings, struct error *err)
{
	struct unit_abilities abilities = {0};

	if (bus && cgroup->layout == CGROUP_V2) {
		const char *slice = path_parent(list->arena, cgroup_main_directory(cgroup)->path);

		abilities.idle_weight =
			settings_value(settings, "cpu.idle") && has_idle_weight(list->arena, bus);
		abilities.bfq =
			settings_value(settings, "io.bfq.weight") &&
			access(arena_printf(list->arena, "%s/io.bfq.weight", slice), F_OK) == 0;
	}
	return unit_add_limits(list, settings, &abilities, err);
}

/* The annotations come first, so that none of them overrides a limit. */
static int add_config(struct unit_properties *list, struct bus *bus, const struct cgroup *cgroup,
		      const struct spec *spec, const struct settings_list *settings,
		      struct error *err)
{
	const struct device_rules *rules = &spec->platform.resources.devices;
	struct device_filter devices;

	if (unit_add_annotations(list, &spec->annotations, err) < 0 ||
	    add_limits(list, bus, cgroup, settings, err) < 0)
		return -1;
	if (cgroup->layout != CGROUP_V1)
		return 0;
	if (device_filter_plan(list->arena, rules, &devices, err) < 0)
		return -1;
	return unit_add_devices(list, &devices, err);
}

int systemd_check(struct arena *arena, const struct cgroup *cgroup, const struct spec *spec,
		  const struct settings_list *settings, struct error *err)
{
	struct unit_properties list = {.arena = arena};

	if (cgroup->unit.user && cgroup->layout != CGROUP_V2)
		return fail(err, "a user's systemd can manage cgroups only on cgroup v2");
	return add_config(&list, NULL, cgroup, spec, settings, err);
}

/* A name is unique across all slices, so the unit that has ours may have another's cgroup. */
static int stop_unless_foreign(struct bus *bus, const struct systemd_unit *unit, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = bus_scope_property(&arena, bus, unit->name, "ControlGroup", err);
	const char *slice =
		path && *path ? bus_scope_property(&arena, bus, unit->name, "Slice", err) : path;

	if (!slice)
		return -1;
	if (*slice && !text_equal(slice, unit->slice))
		return fail_code(err, EEXIST, "its name is in use in another slice, by %s", path);
	return bus_stop_unit(bus, unit->name, err);
}

/*
 * At every reload systemd sets memory.oom.group from OOMPolicy, which only a new scope can be
 * given. Scopes have it since systemd 253, and in some builds of 252, so one of them is asked.
 */
static void add_oom_policy(struct unit_properties *list, struct bus *bus,
			   const struct settings_list *settings)
{
	const char *group = settings_value(settings, "memory.oom.group");
	struct error ignored;

	if (group &&
	    *(bus_scope_property(list->arena, bus, "init.scope", "OOMPolicy", &ignored) ?: ""))
		unit_add_text(list, "OOMPolicy", text_equal(group, "1") ? "kill" : "continue");
}

int systemd_start(struct arena *arena, const struct cgroup *cgroup,
		  const struct cgroup_request *request, const struct settings_list *settings,
		  pid_t pid, struct error *err)
{
	const struct systemd_unit *unit = &cgroup->unit;
	struct unit_properties list = {.arena = arena};
	AUTO_BUS struct bus bus = {0};

	unit_add_text(&list, "Description",
		      arena_printf(arena, "redoubt container %s", request->id));
	unit_add_number(&list, "DefaultDependencies", "b", false);
	if (bus_open(&bus, unit->user, err) < 0 ||
	    add_config(&list, &bus, cgroup, request->spec, settings, err) < 0)
		return -1;
	add_oom_policy(&list, &bus, settings);
	unit_add_text(&list, "Slice", unit->slice);
	unit_add_number(&list, "Delegate", "b", true);
	unit_add_number(&list, "PIDs", "au", pid);
	if (bus_start_unit(&bus, unit->name, &list, err) == 0)
		return 0;

	/* A unit without processes has failed, or is on its way out. */
	if (err->code != EEXIST || vacancy_check(arena, cgroup, err) < 0 ||
	    stop_unless_foreign(&bus, unit, err) < 0 ||
	    bus_start_unit(&bus, unit->name, &list, err) < 0)
		return fail_context(err, "unable to start unit %s", unit->name);
	return 0;
}

int systemd_update(struct arena *arena, const struct cgroup *cgroup,
		   const struct settings_list *settings, struct error *err)
{
	struct unit_properties list = {.arena = arena};
	AUTO_BUS struct bus bus = {0};

	if (bus_open(&bus, cgroup->unit.user, err) < 0 ||
	    add_limits(&list, &bus, cgroup, settings, err) < 0)
		return -1;
	return list.count ? bus_set_properties(&bus, cgroup->unit.name, &list, err) : 0;
}

int systemd_attach(const struct systemd_unit *unit, pid_t pid, struct error *err)
{
	AUTO_BUS struct bus bus = {0};

	return bus_open(&bus, unit->user, err) < 0 ? -1
						   : bus_attach_process(&bus, unit->name, pid, err);
}

int systemd_stop(const struct systemd_unit *unit, struct error *err)
{
	AUTO_BUS struct bus bus = {0};

	if (bus_open(&bus, unit->user, err) < 0 || stop_unless_foreign(&bus, unit, err) == 0)
		return 0;
	return err->code == EEXIST ? 0 : -1;
}
