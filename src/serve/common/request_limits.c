#include "serve/common/request_limits.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"

/* Rounds up, since 0 would mean no limit. */
static bool parse_milliseconds(const char *text, uint64_t *milliseconds)
{
	uint64_t nanoseconds;

	if (!parse_duration(text, &nanoseconds))
		return false;
	*milliseconds = nanoseconds / NS_PER_MS + (nanoseconds % NS_PER_MS != 0);
	return true;
}

static bool parse_thousandths(const char *text, uint64_t *thousandths)
{
	return !text[strspn(text, "0123456789.")] && parse_milliseconds(text, thousandths);
}

struct limit_unit {
	bool (*parse)(const char *text, uint64_t *value);
	bool in_thousandths;
	const char *expected;
};

static const struct limit_unit times = {parse_milliseconds, true, "a time, such as 2 or \"500ms\""};
static const struct limit_unit sizes = {parse_size, false, "a size, such as 65536 or \"64m\""};
static const struct limit_unit shares = {parse_thousandths, true, "a number, such as 0.25"};
static const struct limit_unit counts = {parse_u64, false, "a whole number, such as 16"};

static const struct limit {
	const char *key;
	size_t offset;
	const struct limit_unit *unit;
	uint64_t least; /* that a sandbox can be built with */
} table[] = {
	{"timeout", offsetof(struct job_limits, wall_ms), &times, 1},
	{"cpu_time", offsetof(struct job_limits, cpu_ms), &times, 1},
	{"memory", offsetof(struct job_limits, memory_bytes), &sizes, 2 * MIB},
	{"cpus", offsetof(struct job_limits, millicpus), &shares, 10},
	{"pids", offsetof(struct job_limits, pids), &counts, 2},
	{"scratch", offsetof(struct job_limits, scratch_bytes), &sizes, 1},
	{"output_limit", offsetof(struct job_limits, output_bytes), &sizes, 1},
	{0},
};

static uint64_t value_of(const struct job_limits *limits, const struct limit *limit)
{
	return *(const uint64_t *)((const char *)limits + limit->offset);
}

static const char *spell(struct arena *arena, const struct limit *limit, uint64_t value)
{
	char *text;

	if (!limit->unit->in_thousandths || value % 1000 == 0)
		return arena_printf(arena, "%" PRIu64,
				    limit->unit->in_thousandths ? value / 1000 : value);
	text = arena_printf(arena, "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
	while (text_ends_with(text, "0"))
		text[strlen(text) - 1] = '\0';
	return text;
}

/* To JSON, 10.0 and 1e1 are the number 10, and many programs write it so. */
static const char *plain_text(struct arena *arena, const struct json *value)
{
	char *text;

	if (value->kind != JSON_NUMBER || !strpbrk(value->text, ".eE"))
		return value->text;
	text = arena_printf(arena, "%.9f", strtod(value->text, NULL));
	while (text_ends_with(text, "0"))
		text[strlen(text) - 1] = '\0';
	return arena_copy(arena, text, strlen(text) - text_ends_with(text, "."));
}

static int decode_limit(struct arena *arena, const struct json *member, struct job_limits *limits,
			struct error *err)
{
	struct strings keys = {0};

	for (const struct limit *limit = table; limit->key; limit++) {
		uint64_t *value = (uint64_t *)((char *)limits + limit->offset);

		strings_add(arena, &keys, limit->key);
		if (!text_equal(limit->key, member->key))
			continue;
		if (member->kind == JSON_NULL)
			return 0;
		if (!member->text || strlen(member->text) != member->length ||
		    !limit->unit->parse(plain_text(arena, member), value) || *value < limit->least)
			return fail_at(member, err, "expected %s, and at least %s",
				       limit->unit->expected, spell(arena, limit, limit->least));
		return 0;
	}
	return fail_at(member, err, "unknown limit; the limits are %s",
		       text_join(arena, &keys, ", "));
}

static int decode(struct arena *arena, const struct json *value, void *limits, struct error *err)
{
	if (value->kind != JSON_OBJECT)
		return fail_at(value, err, "expected an object");
	for (const struct json *member = value->children; member; member = member->next)
		if (decode_limit(arena, member, limits, err) < 0)
			return -1;
	return 0;
}

static void encode(struct json_writer *out, const char *key, const void *limits)
{
	json_open_object(out, key);
	for (const struct limit *limit = table; limit->key; limit++)
		if (value_of(limits, limit))
			json_put_raw(out, limit->key,
				     spell(out->text.arena, limit, value_of(limits, limit)));
	json_close_object(out);
}

const struct json_type limits_type = JSON_CUSTOM(struct job_limits, decode, encode);

int limits_check(const struct job_limits *asked, const struct job_limits *most, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	for (const struct limit *limit = table; limit->key; limit++) {
		uint64_t value = value_of(asked, limit);
		uint64_t ceiling = value_of(most, limit);

		if (ceiling && value > ceiling)
			return fail_code(err, EPERM,
					 "limits.%s: %s is above the policy's %s, and a job may "
					 "only tighten a limit",
					 limit->key, spell(&arena, limit, value),
					 spell(&arena, limit, ceiling));
	}
	return 0;
}
