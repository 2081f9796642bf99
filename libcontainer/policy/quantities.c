/* Counts, sizes, times and shares of the CPU. */
#include <inttypes.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/number.h"
#include "policy/values.h"

#define MAX_PIDS 4194304 /* the kernel's */
#define MIN_MILLICPUS 10 /* the kernel's least quota, in the usual period */
#define MAX_MILLICPUS (1000000 * MILLICPUS_PER_CPU)

const char *scalar_text(const struct json *value)
{
	if (value->kind != JSON_NUMBER && value->kind != JSON_STRING)
		return "";
	return strlen(value->text) == value->length ? value->text : "";
}

static int decode_limit(const struct json *value, bool (*parse)(const char *, uint64_t *),
			const char *expected, uint64_t *out, struct error *err)
{
	const char *text = scalar_text(value);
	uint64_t parsed = 0;

	if (!text_equal(text, "none") && !text_equal(text, "max") &&
	    (!parse(text, &parsed) || parsed == 0 || parsed > INT64_MAX))
		return fail_at(value, err, "expected %s, or \"none\"", expected);
	*out = parsed;
	return 0;
}

static bool parse_count(const char *text, uint64_t *count)
{
	return parse_u64(text, count) && *count <= MAX_PIDS;
}

static int decode_count(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	(void)arena;
	return decode_limit(value, parse_count, "a count from 1 to 4194304", out, err);
}

static void encode_count(struct json_writer *out, const char *key, const void *in)
{
	json_put_u64(out, key, *(const uint64_t *)in);
}

static int decode_size(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	(void)arena;
	return decode_limit(value, parse_size, "a size such as \"256MiB\"", out, err);
}

static void encode_size(struct json_writer *out, const char *key, const void *in)
{
	uint64_t bytes = *(const uint64_t *)in;

	if (bytes % KIB)
		json_put_u64(out, key, bytes);
	else
		json_put_string(out, key, format_size(out->text.arena, bytes));
}

static int decode_memory_amount(struct arena *arena, const struct json *value, void *out,
				struct error *err)
{
	struct memory_amount *amount = out;
	const char *text = scalar_text(value);

	*amount = (struct memory_amount){0};
	if (!text_ends_with(text, "%"))
		return decode_size(arena, value, &amount->bytes, err);
	if (!parse_u64(arena_copy(arena, text, strlen(text) - 1), &amount->percent) ||
	    amount->percent < 1 || amount->percent > 100)
		return fail_at(value, err, "expected a whole share from \"1%%\" to \"100%%\"");
	return 0;
}

static void encode_memory_amount(struct json_writer *out, const char *key, const void *in)
{
	const struct memory_amount *amount = in;

	if (amount->bytes)
		encode_size(out, key, &amount->bytes);
	else
		json_put_string(out, key,
				arena_printf(out->text.arena, "%" PRIu64 "%%", amount->percent));
}

static bool parse_milliseconds(const char *text, uint64_t *milliseconds)
{
	uint64_t nanoseconds;

	if (!parse_duration(text, &nanoseconds))
		return false;
	*milliseconds = nanoseconds / NS_PER_MS;
	return true;
}

static int decode_duration(struct arena *arena, const struct json *value, void *out,
			   struct error *err)
{
	(void)arena;
	return decode_limit(value, parse_milliseconds, "a time such as \"10s\" or \"500ms\"", out,
			    err);
}

const char *format_duration(struct arena *arena, uint64_t milliseconds)
{
	if (milliseconds % 1000)
		return arena_printf(arena, "%" PRIu64 "ms", milliseconds);
	return arena_printf(arena, "%" PRIu64 "s", milliseconds / 1000);
}

static void encode_duration(struct json_writer *out, const char *key, const void *in)
{
	json_put_string(out, key, format_duration(out->text.arena, *(const uint64_t *)in));
}

bool parse_cpus(const char *text, uint64_t *millicpus)
{
	AUTO_FREE struct arena arena = {0};
	uint64_t parsed = 0;

	/* A decimal number of CPUs has thousandths as a number of seconds has milliseconds. */
	if (text_ends_with(text, "m")
		    ? !parse_u64(arena_copy(&arena, text, strlen(text) - 1), &parsed)
		    : text[strspn(text, "0123456789.")] || !parse_milliseconds(text, &parsed))
		return false;
	if (parsed < MIN_MILLICPUS || parsed > MAX_MILLICPUS)
		return false;
	*millicpus = parsed;
	return true;
}

static int decode_cpus(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	(void)arena;
	return decode_limit(value, parse_cpus, "a number of CPUs from 0.01 up, such as 0.5", out,
			    err);
}

const char *format_cpus(struct arena *arena, uint64_t millicpus)
{
	char *text = arena_printf(arena, "%" PRIu64 ".%03" PRIu64, millicpus / MILLICPUS_PER_CPU,
				  millicpus % MILLICPUS_PER_CPU);
	size_t length = strlen(text);

	while (text[length - 1] == '0')
		length--;
	text[length - (text[length - 1] == '.')] = '\0';
	return text;
}

static void encode_cpus(struct json_writer *out, const char *key, const void *in)
{
	json_put_raw(out, key, format_cpus(out->text.arena, *(const uint64_t *)in));
}

const struct json_type count_type = JSON_CUSTOM(uint64_t, decode_count, encode_count);
const struct json_type size_type = JSON_CUSTOM(uint64_t, decode_size, encode_size);
const struct json_type memory_amount_type =
	JSON_CUSTOM(struct memory_amount, decode_memory_amount, encode_memory_amount);
const struct json_type duration_type = JSON_CUSTOM(uint64_t, decode_duration, encode_duration);
const struct json_type cpus_type = JSON_CUSTOM(uint64_t, decode_cpus, encode_cpus);

uint64_t memory_amount_bytes(struct memory_amount amount)
{
	struct sysinfo host = {0};

	if (amount.bytes || !amount.percent)
		return amount.bytes;
	sysinfo(&host); /* fails only for a bad pointer */
	return ((uint64_t)host.totalram * host.mem_unit * amount.percent / 100 / MIB ?: 1) * MIB;
}
