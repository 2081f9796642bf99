/*
 * An allow-list of hosts, as --allow-host and network.allow_hosts give it. An entry is one of
 * these, with ":PORT" for one port and without it for all:
 *
 *     example.org       that name
 *     *.example.org     every name below it, at any depth, but not example.org itself
 *     192.0.2.1         an address or a range; IPv6 takes brackets before a port
 *     10.0.0.0/8
 *     *                 every name, and every public address
 *
 * An address that is not public is reached only through an entry that is itself not public.
 */
#pragma once

#include "base/address.h"
#include "json/schema.h"

#define HOST_RULES_MAX 1024
#define HOST_NAME_LENGTH_MAX 253

struct host_rule {
	const char *name;	    /* in lower case, with any "*"; NULL for a range */
	struct address_range range; /* where there is no name */
	uint16_t port;		    /* 0 for all */
};

struct host_rules {
	LIST_OF(struct host_rule);
};

/* A list of strings. */
extern const struct json_type host_rules_type;

/* Parses an entry and adds it, unless the list has it. The error quotes the text. */
int host_rules_add(struct arena *arena, struct host_rules *rules, const char *text,
		   struct error *err);

/* The one spelling of an entry. */
const char *host_rule_format(struct arena *arena, const struct host_rule *rule);

/*
 * Parses where a client wants to go, HOST[:PORT], into a rule that has one name or one address. An
 * address may be spelled in any way that a resolver takes, such as "0x7f.1".
 */
bool host_parse_target(struct arena *arena, const char *text, uint16_t default_port,
		       struct host_rule *target);

/* Whether one of the rules allows all that `part` does. `part` may be a target. */
bool host_rules_cover(const struct host_rules *rules, const struct host_rule *part);

/* Whether each of the rules is covered by the ceiling. The error, EPERM, names the first that is
 * not. */
int host_rules_within(const struct host_rules *rules, const struct host_rules *ceiling,
		      struct error *err);
