/*
 * Advice: the settings that a policy must change for something to work, and the policy file that
 * changes them. Refusals, denied calls and limits are all answered in this one form.
 */
#pragma once

#include "json/schema.h"

struct policy;

/* One change to one setting. */
struct opening {
	const char *key;   /* with its group: "mounts.allow_writable" */
	const char *value; /* as in a policy file, but without quotes: "/srv", "false", "1GiB" */
	bool listed;	   /* the value is added to the key's list, and does not replace it */
	const char *why;   /* a clause for the user, or NULL */
};

struct advice {
	LIST_OF(struct opening);
};

extern const struct json_type advice_type;

/* Adds an item to a list, once. */
void advice_list(struct arena *arena, struct advice *advice, const char *key, const char *item,
		 const char *why);

/* Gives a key its value. A later value replaces an earlier one. "[]" empties a list. */
void advice_set(struct arena *arena, struct advice *advice, const char *key, const char *value,
		const char *why);

void advice_merge(struct arena *arena, struct advice *into, const struct advice *from);

/* The first opening of that key, or NULL. */
const struct opening *advice_find(const struct advice *advice, const char *key);

/*
 * The policy file that extends `base` and follows the advice. A list replaces its parent's, so each
 * list in it begins with the items of `base`. `indent` is as in struct json_writer.
 */
const char *advice_policy(struct arena *arena, const struct policy *base,
			  const struct advice *advice, const char *indent) NEVER_NULL;
