#include "cgroup/rdt.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "cgroup/control.h"

const char *rdt_root(struct host *host, struct error *err)
{
	const struct mount_table *mounts = host_mounts(host, err);

	if (!mounts)
		return NULL;
	FOR_EACH(mount, mounts)
		if (text_equal(mount->type, "resctrl"))
			return mount->point;
	error_set(err, EOPNOTSUPP, "intelRdt is specified in config, but resctrl is not mounted");
	return NULL;
}

/* In the specification's order. An "MB:" line belongs to memBwSchema, where there is one. */
static struct strings schemata_lines(struct arena *arena, const struct intel_rdt *config)
{
	struct strings cache = text_split(arena, config->l3_cache_schema ?: "", "\n");
	struct strings lines = {0};

	FOR_EACH(line, &cache)
		if (!config->mem_bw_schema || !text_after(*line, "MB:"))
			strings_add(arena, &lines, *line);
	if (config->mem_bw_schema)
		strings_add(arena, &lines, config->mem_bw_schema);
	FOR_EACH(line, &config->schemata)
		strings_add(arena, &lines, *line);
	return lines;
}

/* "L3:0=0FF;1=f" gives "L3:0" = "ff" and "L3:1" = "f": the kernel pads what it prints. */
static struct pairs schemata_values(struct arena *arena, const char *text)
{
	struct strings lines = text_split(arena, text, "\n");
	struct pairs values = {0};

	FOR_EACH(line, &lines) {
		struct strings words = text_split(arena, *line, " :=;");

		for (size_t i = 1; i + 1 < words.count; i += 2) {
			const char *digits =
				text_after(words.items[i + 1], "0x") ?: words.items[i + 1];
			char *value = arena_strdup(arena, digits + strspn(digits, "0"));

			for (char *digit = value; *digit; digit++)
				*digit = (char)tolower((unsigned char)*digit);
			pairs_set(arena, &values,
				  arena_printf(arena, "%s:%s", words.items[0], words.items[i]),
				  value);
		}
	}
	return values;
}

/* Other containers are in that class, so its schemata are not ours to change. */
static int check_class(struct arena *arena, const char *group, const struct strings *lines,
		       struct error *err)
{
	struct pairs wanted = schemata_values(arena, text_join(arena, lines, "\n"));
	const char *text = control_read(arena, group, "schemata", err);
	struct pairs present;

	if (!text)
		return -1;
	present = schemata_values(arena, text);
	FOR_EACH(entry, &wanted)
		if (!text_equal(pairs_get(&present, entry->key), entry->value))
			return fail(err, "intelRdt: %s has another value for %s", group,
				    entry->key);
	return 0;
}

int rdt_plan(struct arena *arena, const char *root, const char *id, const struct intel_rdt *config,
	     struct rdt_groups *groups, struct error *err)
{
	const char *name = config->clos_id ?: id;
	struct strings lines = schemata_lines(arena, config);
	struct rdt_groups planned = {.control = root, .owned = !config->clos_id};
	bool exists;

	if (!text_equal(name, "/")) {
		if (strchr(name, '/') || text_equal(name, ".") || text_equal(name, ".."))
			return fail(err, "invalid intelRdt.closID \"%s\"", name);
		planned.control = arena_printf(arena, "%s/%s", root, name);
	}
	exists = access(planned.control, F_OK) == 0;
	if (exists && planned.owned)
		return fail_code(err, EEXIST, "intelRdt: %s exists already", planned.control);
	if (!exists && !planned.owned && !lines.count)
		return fail(err, "intelRdt: class %s must be made beforehand, or be given schemata",
			    name);
	if (exists && check_class(arena, planned.control, &lines, err) < 0)
		return -1;
	if (config->enable_monitoring) {
		planned.monitor = arena_printf(arena, "%s/mon_groups/%s", planned.control, id);
		if (access(planned.monitor, F_OK) == 0)
			return fail_code(err, EEXIST, "intelRdt: %s exists already",
					 planned.monitor);
	}
	*groups = planned;
	return 0;
}

/* The errno says little; the kernel leaves its reason in a file. */
static int fail_with_reason(struct arena *arena, const struct rdt_groups *groups, struct error *err)
{
	struct error ignored;
	const char *reason = control_read(arena, path_parent(arena, groups->control),
					  "info/last_cmd_status", &ignored);

	return reason ? fail_context(err, "intelRdt: %s", reason) : fail_context(err, "intelRdt");
}

int rdt_update(struct arena *arena, const struct rdt_groups *groups, const struct intel_rdt *update,
	       struct error *err)
{
	struct strings lines = schemata_lines(arena, update);

	if (lines.count &&
	    control_write(groups->control, "schemata",
			  arena_printf(arena, "%s\n", text_join(arena, &lines, "\n")), err) < 0)
		return fail_with_reason(arena, groups, err);
	return 0;
}

static int make_group(struct arena *arena, const struct rdt_groups *groups, const char *path,
		      struct error *err)
{
	if (mkdir(path, 0755) == 0 || errno == EEXIST)
		return 0;
	error_set_errno(err, "mkdir %s", path);
	return fail_with_reason(arena, groups, err);
}

int rdt_create(struct arena *arena, const struct rdt_groups *groups, const struct intel_rdt *config,
	       struct error *err)
{
	if (!groups->control)
		return 0;
	if (make_group(arena, groups, groups->control, err) < 0 ||
	    rdt_update(arena, groups, config, err) < 0)
		return -1;
	return groups->monitor ? make_group(arena, groups, groups->monitor, err) : 0;
}

int rdt_destroy(const struct rdt_groups *groups, struct error *err)
{
	const char *const paths[] = {groups->monitor, groups->owned ? groups->control : NULL};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && rmdir(paths[i]) < 0 && errno != ENOENT)
			return fail_errno(err, "intelRdt: rmdir %s", paths[i]);
	return 0;
}
