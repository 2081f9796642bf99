/* What a policy's lists name: addresses, devices, capabilities, paths and system calls. */
#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <sys/capability.h>

#include "base/number.h"
#include "base/path.h"
#include "policy/values.h"

#define LAST_PORT 65535

static bool parse_ports(char *text, struct traffic_rule *rule)
{
	const char *first = strsep(&text, "-");

	return parse_u32(first, &rule->first_port) &&
	       parse_u32(text ? text : first, &rule->last_port) && rule->first_port > 0 &&
	       rule->first_port <= rule->last_port && rule->last_port <= LAST_PORT;
}

static bool parse_range(char *text, struct traffic_rule *rule)
{
	const char *address = strsep(&text, "/");
	uint32_t bits = strchr(address, ':') ? 128 : 32;

	rule->family = bits == 128 ? AF_INET6 : AF_INET;
	rule->prefix_length = bits;
	return inet_pton(rule->family, address, rule->address) == 1 &&
	       (!text || (parse_u32(text, &rule->prefix_length) && rule->prefix_length <= bits));
}

static bool parse_traffic_rule(char *text, struct traffic_rule *rule)
{
	char *ports = strchr(text, ':');

	*rule = (struct traffic_rule){.last_port = LAST_PORT};
	if (text[0] == '[') {
		char *end = strchr(++text, ']');

		if (!end || (end[1] && end[1] != ':'))
			return false;
		ports = end[1] ? end + 1 : NULL;
		*end = '\0';
	} else if (ports != strrchr(text, ':')) {
		ports = NULL; /* a bare IPv6 address */
	}
	if (ports)
		*ports++ = '\0';
	return parse_range(text, rule) && (!ports || parse_ports(ports, rule));
}

static int decode_traffic_rule(struct arena *arena, const struct json *value, void *out,
			       struct error *err)
{
	struct traffic_rule *rule = out;

	if (!parse_traffic_rule(arena_strdup(arena, scalar_text(value)), rule))
		return fail_at(value, err,
			       "expected addresses and ports such as \"192.0.2.0/24\", "
			       "\"192.0.2.1:443\" or \"[2001:db8::/32]:8000-8099\"");
	/* "10.1.2.3/8" is more likely a slip than a wish to open all of 10.0.0.0/8. */
	for (uint32_t bit = rule->prefix_length; bit < 8 * sizeof(rule->address); bit++)
		if (rule->address[bit / 8] & 0x80 >> bit % 8)
			return fail_at(value, err, "the address has bits set beyond its /%" PRIu32,
				       rule->prefix_length);
	return 0;
}

static void encode_traffic_rule(struct json_writer *out, const char *key, const void *in)
{
	const struct traffic_rule *rule = in;
	struct text text = {.arena = out->text.arena};
	char address[INET6_ADDRSTRLEN] = "";

	inet_ntop(rule->family, rule->address, address, sizeof(address));
	text_printf(&text, rule->family == AF_INET6 ? "[%s/%" PRIu32 "]" : "%s/%" PRIu32, address,
		    rule->prefix_length);
	if (rule->first_port)
		text_printf(&text, ":%" PRIu32, rule->first_port);
	if (rule->first_port && rule->last_port != rule->first_port)
		text_printf(&text, "-%" PRIu32, rule->last_port);
	json_put_string(out, key, text_string(&text));
}

static bool parse_device_number(const char *text, struct optional_i64 *number)
{
	uint32_t value = 0;
	bool any = text_equal(text, "*");

	if (!any && !parse_u32(text, &value))
		return false;
	*number = (struct optional_i64){value, !any};
	return true;
}

static int decode_device_pattern(struct arena *arena, const struct json *value, void *out,
				 struct error *err)
{
	struct strings words = text_split(arena, scalar_text(value), " :");
	struct device_rule *device = out;

	if (words.count != 3 ||
	    (!text_equal(words.items[0], "c") && !text_equal(words.items[0], "b")) ||
	    !parse_device_number(words.items[1], &device->major) ||
	    !parse_device_number(words.items[2], &device->minor))
		return fail_at(value, err,
			       "expected a type and numbers such as \"c 10:229\" or \"b 8:*\"");
	device->type = words.items[0][0];
	return 0;
}

static const char *format_device_number(struct arena *arena, struct optional_i64 number)
{
	return number.set && number.value >= 0 ? arena_printf(arena, "%" PRId64, number.value)
					       : "*";
}

const char *format_device(struct arena *arena, const struct device_rule *device)
{
	return arena_printf(arena, "%c %s:%s", device->type,
			    format_device_number(arena, device->major),
			    format_device_number(arena, device->minor));
}

static void encode_device_pattern(struct json_writer *out, const char *key, const void *in)
{
	json_put_string(out, key, format_device(out->text.arena, in));
}

static void encode_string(struct json_writer *out, const char *key, const void *in)
{
	json_put_string(out, key, *(const char *const *)in);
}

static char *upper_case(struct arena *arena, const char *text)
{
	char *copy = arena_strdup(arena, text);

	for (char *c = copy; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return copy;
}

static int decode_capability(struct arena *arena, const struct json *value, void *out,
			     struct error *err)
{
	const char *name = upper_case(arena, scalar_text(value));
	struct strings known = {0};

	if (!text_after(name, "CAP_"))
		name = arena_printf(arena, "CAP_%s", name);
	for (cap_value_t number = 0; number <= CAP_LAST_CAP; number++) {
		char *spelling = cap_to_name(number);

		if (!spelling)
			out_of_memory();
		strings_add(arena, &known, upper_case(arena, spelling));
		cap_free(spelling);
	}
	if (!strings_contain(&known, name))
		return fail_at(value, err, "unknown capability; the nearest is \"%s\"",
			       text_nearest(&known, name));
	*(const char **)out = name;
	return 0;
}

static int decode_absolute_path(struct arena *arena, const struct json *value, void *out,
				struct error *err)
{
	const char *path = scalar_text(value);

	if (path[0] != '/')
		return fail_at(value, err, "expected an absolute path");
	*(const char **)out = path_absolute(arena, "/", path);
	return 0;
}

static int decode_syscall_name(struct arena *arena, const struct json *value, void *out,
			       struct error *err)
{
	const char *name = scalar_text(value);

	(void)arena;
	if (value->kind != JSON_STRING || !*name ||
	    name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return fail_at(value, err, "expected a system call's name, such as \"ptrace\"");
	*(const char **)out = name;
	return 0;
}

const struct named_value profile_strictness[] = {{"none", 0}, {"strict", 1}, {"untrusted", 2}, {0}};

static int decode_profile_name(struct arena *arena, const struct json *value, void *out,
			       struct error *err)
{
	static const struct json_type names = JSON_ENUM("seccomp profile", profile_strictness);
	int strictness;

	if (json_decode(arena, value, &names, &strictness, err) < 0)
		return -1;
	*(const char **)out = strictness ? value->text : NULL;
	return 0;
}

const struct json_type traffic_rule_type =
	JSON_CUSTOM(struct traffic_rule, decode_traffic_rule, encode_traffic_rule);
const struct json_type device_pattern_type =
	JSON_CUSTOM(struct device_rule, decode_device_pattern, encode_device_pattern);
const struct json_type capability_type = JSON_CUSTOM(char *, decode_capability, encode_string);
const struct json_type absolute_path_type =
	JSON_CUSTOM(char *, decode_absolute_path, encode_string);
const struct json_type syscall_name_type = JSON_CUSTOM(char *, decode_syscall_name, encode_string);
const struct json_type profile_name_type = JSON_CUSTOM(char *, decode_profile_name, encode_string);
