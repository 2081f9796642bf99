#include "cgroup/unit.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "cgroup/control.h"

#define MICROSECONDS 1000000
#define UNSET (-1) /* also systemd's infinity */

static const char *escape_name(struct arena *arena, const char *name)
{
	struct text out = {.arena = arena};

	for (; *name; name++)
		if (isalnum((unsigned char)*name) || strchr("_-.\\", *name))
			text_add_bytes(&out, name, 1);
		else
			text_printf(&out, "\\x%02x", (unsigned char)*name);
	return text_string(&out);
}

static bool is_slice(struct arena *arena, const char *name)
{
	return text_equal(name, "-.slice") ||
	       (text_ends_with(name, ".slice") && text_equal(name, escape_name(arena, name)) &&
		!strchr("-.", name[0]) && !strstr(name, "--") && !text_ends_with(name, "-.slice"));
}

int unit_from_path(struct arena *arena, const char *cgroups_path, const char *id,
		   struct systemd_unit *unit, struct error *err)
{
	char *rest = cgroups_path ? arena_strdup(arena, cgroups_path)
				  : arena_printf(arena, ":redoubt:%s", id);
	const char *slice = strsep(&rest, ":");
	const char *prefix = strsep(&rest, ":");

	if (!rest || !*rest || strchr(rest, ':'))
		return fail(
			err,
			"expected cgroupsPath to be of format \"slice:prefix:name\" for systemd "
			"cgroups, got \"%s\" instead",
			cgroups_path);
	if (!*slice)
		slice = unit->user ? "user.slice" : "system.slice";
	if (!is_slice(arena, slice))
		return fail(err, "invalid slice name: %s", slice);
	if (text_ends_with(rest, ".slice"))
		return fail(err, "cgroupsPath: %s is a slice, which cannot hold a process", rest);
	unit->slice = slice;
	unit->name = escape_name(arena, arena_printf(arena, "%s-%s.scope", prefix, rest));
	return 0;
}

const char *unit_cgroup(struct arena *arena, const struct systemd_unit *unit)
{
	struct text path = {.arena = arena};

	if (!text_equal(unit->slice, "-.slice")) {
		for (const char *dash = unit->slice; (dash = strchr(dash + 1, '-'));)
			text_printf(&path, "/%.*s.slice", (int)(dash - unit->slice), unit->slice);
		text_printf(&path, "/%s", unit->slice);
	}
	text_printf(&path, "/%s", unit->name);
	return text_string(&path);
}

void unit_add_number(struct unit_properties *list, const char *name, const char *type,
		     int64_t number)
{
	*list_add(list->arena, list) = (struct unit_property){name, type, .number = number};
}

void unit_add_text(struct unit_properties *list, const char *name, const char *text)
{
	*list_add(list->arena, list) = (struct unit_property){name, "s", .text = text};
}

static bool parse_limit(const char *text, int64_t *limit)
{
	uint64_t number;

	if (!control_parse_number(text, NULL, &number) && !parse_size(text, &number))
		return false;
	*limit = (int64_t)number;
	return true;
}

static bool add_limit(struct unit_properties *list, const char *name, const char *value)
{
	int64_t limit;

	if (!parse_limit(value, &limit))
		return false;
	unit_add_number(list, name, "t", limit);
	return true;
}

/* systemd refuses 0, which means the same as 1: no further process. */
static bool add_task_limit(struct unit_properties *list, const char *name, const char *value)
{
	return add_limit(list, name, text_equal(value, "0") ? "1" : value);
}

static bool add_mask(struct unit_properties *list, const char *name, const char *value)
{
	enum { BITS = 8192, WORD_BITS = 8 * sizeof(long) };
	unsigned long mask[BITS / WORD_BITS] = {0};
	char *bytes = arena_array(list->arena, BITS / 8, 1);
	int64_t size = 0;

	if (!text_equal(value, "\n") && !parse_bit_list(value, mask, BITS))
		return false;
	for (size_t i = 0; i < BITS / 8; i++) {
		bytes[i] = (char)(mask[i / sizeof(long)] >> (8 * i % WORD_BITS));
		size = bytes[i] ? (int64_t)i + 1 : size;
	}
	*list_add(list->arena, list) = (struct unit_property){name, "ay", size, bytes};
	return true;
}

static int64_t percent_of_cpu(int64_t quota, uint64_t period)
{
	return (int64_t)(((uint64_t)quota * 100 + period - 1) / period);
}

/* Larger ones are the kernel's to refuse. */
static bool is_sane_quota(int64_t quota, uint64_t period)
{
	return quota > 0 && quota < (int64_t)1 << 44 && period && period <= MICROSECONDS;
}

int64_t unit_round_quota(int64_t quota, uint64_t period)
{
	if (!is_sane_quota(quota, period))
		return quota;
	return percent_of_cpu(quota, period) * (int64_t)period / 100;
}

/* "QUOTA" or "QUOTA PERIOD". */
static bool add_quota(struct unit_properties *list, const char *name, const char *value)
{
	const char *space = strchr(value, ' ');
	int64_t period = DEFAULT_CPU_PERIOD;
	int64_t quota;

	if (!parse_limit(value, &quota) || (space && !parse_limit(space + 1, &period)) ||
	    (quota != UNSET && !is_sane_quota(quota, (uint64_t)period)))
		return false;
	unit_add_number(list, "CPUQuotaPeriodUSec", "t", period);
	unit_add_number(list, name, "t",
			quota == UNSET
				? UNSET
				: percent_of_cpu(quota, (uint64_t)period) * (MICROSECONDS / 100));
	return true;
}

/* A device's own weight has a colon in it, and systemd leaves it alone. */
static bool add_io_weight(struct unit_properties *list, const char *name, const char *value)
{
	return strchr(value, ':') || add_limit(list, name, text_after(value, "default ") ?: value);
}

/* systemd maps IOWeight's 100 to 10000 onto BFQ's 100 to 1000. */
static bool add_bfq_weight(struct unit_properties *list, const char *name, const char *value)
{
	uint32_t weight;

	if (!parse_u32(text_after(value, "default ") ?: value, &weight))
		return strchr(value, ':');
	unit_add_number(list, name, "t",
			weight <= 100 ? weight : 100 + (int64_t)(weight - 100) * 11);
	return true;
}

static const struct {
	const char *file;
	const char *property;
	bool (*add)(struct unit_properties *list, const char *name, const char *value);
} conversions[] = {
	{"memory.max", "MemoryMax", add_limit},
	{"memory.high", "MemoryHigh", add_limit},
	{"memory.low", "MemoryLow", add_limit},
	{"memory.min", "MemoryMin", add_limit},
	{"memory.swap.max", "MemorySwapMax", add_limit},
	{"memory.limit_in_bytes", "MemoryLimit", add_limit},
	{"pids.max", "TasksMax", add_task_limit},
	{"cpu.weight", "CPUWeight", add_limit},
	{"cpu.shares", "CPUShares", add_limit},
	{"cpu.max", "CPUQuotaPerSecUSec", add_quota},
	{"cpuset.cpus", "AllowedCPUs", add_mask},
	{"cpuset.mems", "AllowedMemoryNodes", add_mask},
	{"io.weight", "IOWeight", add_io_weight},
	{"io.bfq.weight", "IOWeight", add_bfq_weight},
	{"blkio.weight", "BlockIOWeight", add_limit},
};

static int convert(struct unit_properties *list, const char *file, const char *value,
		   struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++)
		if (text_equal(file, conversions[i].file) &&
		    !conversions[i].add(list, conversions[i].property, value))
			return fail(err, "invalid value for %s: \"%s\"", file, value);
	return 0;
}

int unit_add_limits(struct unit_properties *list, const struct settings_list *settings,
		    const struct unit_abilities *abilities, struct error *err)
{
	const char *quota = settings_value(settings, "cpu.cfs_quota_us");
	const char *period = settings_value(settings, "cpu.cfs_period_us");
	const char *idle = abilities->idle_weight ? settings_value(settings, "cpu.idle") : NULL;

	/* Of two values for one property, the later holds. */
	if (text_equal(idle, "0"))
		unit_add_number(list, "CPUWeight", "t", UNSET);
	FOR_EACH(setting, settings) {
		bool other =
			setting->other_file && text_after(setting->file, "io.") && !abilities->bfq;

		if (convert(list, other ? setting->other_file : setting->file,
			    other ? setting->other_value : setting->value, err) < 0)
			return -1;
	}
	if (text_equal(idle, "1"))
		unit_add_number(list, "CPUWeight", "t", 0);
	if (!quota && !period)
		return 0;
	return convert(list, "cpu.max",
		       period ? arena_printf(list->arena, "%s %s", quota ?: "max", period) : quota,
		       err);
}

int unit_add_devices(struct unit_properties *list, const struct device_filter *filter,
		     struct error *err)
{
	struct unit_property allowed = {"DeviceAllow", "a(ss)"};
	struct arena *arena = list->arena;

	if (filter->allow_by_default && !filter->count)
		return 0;
	FOR_EACH(exception, filter) {
		const char *kind = exception->type == 'c' ? "char" : "block";
		const char *name = arena_printf(arena, "%s-*", kind);

		if (filter->allow_by_default ||
		    (exception->major == DEVICE_ANY && exception->minor != DEVICE_ANY))
			return fail(err,
				    "without cgroup v2, systemd can only allow devices by major");
		if (exception->minor != DEVICE_ANY)
			name = arena_printf(arena, "/dev/%s/%" PRId64 ":%" PRId64, kind,
					    exception->major, exception->minor);
		else if (exception->major != DEVICE_ANY)
			name = arena_printf(arena, "%s-%" PRId64, kind, exception->major);
		strings_add(arena, &allowed.texts, name);
		strings_add(arena, &allowed.texts, device_access_text(arena, exception->access));
	}
	unit_add_text(list, "DevicePolicy", "strict");
	*list_add(arena, list) = allowed;
	return 0;
}
