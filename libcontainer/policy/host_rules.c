#include "policy/host_rules.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/number.h"

#define LABEL_LENGTH_MAX 63
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

/* An entry or a target, taken apart. */
struct spelling {
	char *host; /* in lower case, without brackets or a final dot */
	bool bracketed;
	uint16_t port;
};

static bool take_apart(struct arena *arena, const char *text, struct spelling *out)
{
	char *host = arena_strdup(arena, text);
	char *port = strchr(host, ':');
	uint32_t number = 0;

	for (char *c = host; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	out->bracketed = host[0] == '[';
	if (out->bracketed) {
		char *end = strchr(++host, ']');

		if (!end || (end[1] && end[1] != ':'))
			return false;
		port = end[1] ? end + 1 : NULL;
		*end = '\0';
	} else if (port != strrchr(host, ':')) {
		port = NULL; /* a bare IPv6 address */
	}
	if (port)
		*port++ = '\0';
	if (port && (!parse_u32(port, &number) || !number || number > UINT16_MAX))
		return false;
	if (text_ends_with(host, "."))
		host[strlen(host) - 1] = '\0';
	out->host = host;
	out->port = (uint16_t)number;
	return true;
}

/* No name ends in a number, so that none can be taken for an address by a resolver. */
static bool is_number(const char *label)
{
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, "0123456789abcdef")] : !label[strspn(label, "0123456789")];
}

static bool is_name(const char *name)
{
	if (strlen(name) > HOST_NAME_LENGTH_MAX)
		return false;
	for (;;) {
		const size_t length = strspn(name, LABEL_CHARACTERS);

		if (!length || length > LABEL_LENGTH_MAX)
			return false;
		if (name[length] != '.')
			return !name[length] && !is_number(name);
		name += length + 1;
	}
}

static bool parse_rule(struct arena *arena, const char *text, struct host_rule *rule)
{
	struct spelling spelling;
	const char *below;

	if (!take_apart(arena, text, &spelling))
		return false;
	*rule = (struct host_rule){.port = spelling.port};
	if (address_range_parse(spelling.host, &rule->range))
		return true;
	rule->name = spelling.host;
	below = text_after(rule->name, "*.");
	return !spelling.bracketed &&
	       (text_equal(rule->name, "*") || is_name(below ? below : rule->name));
}

static const char *advice_on(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isascii((unsigned char)*c))
			return "write a name that is not ASCII in its xn-- form";
	if (strstr(text, "://"))
		return "give the host's name alone, not a URL";
	if (strchr(text, ','))
		return "give each host by itself, not a list with commas";
	return "expected NAME[:PORT], such as example.org, *.example.org:443, 192.0.2.1:8080 or "
	       "10.0.0.0/8";
}

static bool same_rule(const struct host_rule *a, const struct host_rule *b)
{
	return a->port == b->port && text_equal(a->name, b->name) &&
	       memcmp(&a->range, &b->range, sizeof(a->range)) == 0;
}

int host_rules_add(struct arena *arena, struct host_rules *rules, const char *text,
		   struct error *err)
{
	struct host_rule rule;

	if (!parse_rule(arena, text, &rule))
		return fail(err, "invalid host \"%.300s\": %s", text, advice_on(text));
	FOR_EACH(known, rules)
		if (same_rule(known, &rule))
			return 0;
	if (rules->count == HOST_RULES_MAX)
		return fail_code(err, E2BIG, "an allow-list holds at most %d hosts",
				 HOST_RULES_MAX);
	*list_add(arena, rules) = rule;
	return 0;
}

const char *host_rule_format(struct arena *arena, const struct host_rule *rule)
{
	const char *host = rule->name ? rule->name : address_range_format(arena, &rule->range);

	if (!rule->port)
		return host;
	return arena_printf(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, rule->port);
}

/* inet_aton() would pass over a space and all that follows it. */
static bool parse_old_v4(const char *text, struct address *address)
{
	union socket_address parsed = {.v4.sin_family = AF_INET};

	if (text[strspn(text, "0123456789abcdefx.")] || !inet_aton(text, &parsed.v4.sin_addr))
		return false;
	*address = address_from_socket(&parsed.any);
	return true;
}

bool host_parse_target(struct arena *arena, const char *text, uint16_t default_port,
		       struct host_rule *target)
{
	struct spelling spelling;
	struct address address;

	if (!take_apart(arena, text, &spelling))
		return false;
	*target = (struct host_rule){.port = spelling.port ? spelling.port : default_port};
	if (address_parse(spelling.host, &address) || parse_old_v4(spelling.host, &address))
		target->range = address_alone(&address);
	else if (!spelling.bracketed && is_name(spelling.host))
		target->name = spelling.host;
	else
		return false;
	return target->port != 0;
}

static bool covers_name(const char *pattern, const char *name)
{
	return pattern[0] == '*' ? text_ends_with(name, pattern + 1) : text_equal(pattern, name);
}

static bool covers_range(const struct host_rule *rule, const struct address_range *range)
{
	if (rule->name)
		return text_equal(rule->name, "*") && !address_range_is_private(range);
	return address_range_holds(&rule->range, range) &&
	       (!address_range_is_private(range) || address_range_is_private(&rule->range));
}

bool host_rules_cover(const struct host_rules *rules, const struct host_rule *part)
{
	FOR_EACH(rule, rules) {
		if (rule->port && rule->port != part->port)
			continue;
		if (part->name ? rule->name && covers_name(rule->name, part->name)
			       : covers_range(rule, &part->range))
			return true;
	}
	return false;
}

int host_rules_within(const struct host_rules *rules, const struct host_rules *ceiling,
		      struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	FOR_EACH(rule, rules)
		if (!host_rules_cover(ceiling, rule))
			return fail_code(err, EPERM,
					 "the policy does not allow the host %s; its administrator "
					 "can list it under network.allow_hosts",
					 host_rule_format(&arena, rule));
	return 0;
}

static int decode_rules(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	struct host_rules rules = {0};
	struct strings entries = {0};

	if (json_decode(arena, value, &json_strings, &entries, err) < 0)
		return -1;
	FOR_EACH(entry, &entries)
		if (host_rules_add(arena, &rules, *entry ? *entry : "", err) < 0) {
			json_locate_error(value, err);
			return -1;
		}
	*(struct host_rules *)out = rules;
	return 0;
}

static void encode_rules(struct json_writer *out, const char *key, const void *in)
{
	const struct host_rules *rules = in;
	struct strings entries = {0};

	FOR_EACH(rule, rules)
		strings_add(out->text.arena, &entries, host_rule_format(out->text.arena, rule));
	json_encode(out, key, &json_strings, &entries);
}

const struct json_type host_rules_type = JSON_CUSTOM(struct host_rules, decode_rules, encode_rules);
