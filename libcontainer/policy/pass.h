/* One pass of a policy over a config: what its steps share, and how they record what they did. */
#pragma once

#include "policy/facts.h"
#include "spec/mount_options.h"

struct pass {
	struct arena *arena;
	const struct policy *policy;
	const struct host_facts *facts; /* NULL for exec and update */
	struct changes *changes;
	const struct hardening *hardening; /* as far as the earlier steps have filled it in */
	bool remaps;			   /* what hardening->remap is, or will be */
	bool is_jobs; /* a sandbox's or a workspace's container, and no engine's */
};

/* Records a change. */
void pass_note(const struct pass *pass, const char *setting, const char *format, ...)
	PRINTF_LIKE(3);

/* What a thing needs besides the setting that refuses it; see needs.h. */
struct needs {
	unsigned all; /* enum need */
	const char *why;
};

/* How a refusal is lifted. The macros below fill in the first members. */
struct way_out {
	const char *key;
	const char *value; /* NULL where no policy would do, and `verb` is all the advice */
	bool listed;
	const char *verb; /* the words before the key; NULL quotes the value */

	const char *instead; /* a way that opens nothing, where there is one */
	struct advice more;  /* other items and settings of the same refusal */
	struct needs needs;
};

#define LIST(key, item, ...) ((struct way_out){key, item, true, NULL, __VA_ARGS__})
#define LIST_IT(key, item, ...) ((struct way_out){key, item, true, "list it under", __VA_ARGS__})
#define TURN_ON(key, ...) ((struct way_out){key, "true", false, "turn on", __VA_ARGS__})
#define TURN_OFF(key, ...) ((struct way_out){key, "false", false, "turn off", __VA_ARGS__})
#define RAISE(key, value, ...) ((struct way_out){key, value, false, "raise", __VA_ARGS__})
#define SET_TO(key, value, ...) ((struct way_out){key, value, false, NULL, __VA_ARGS__})
#define NO_POLICY(key, advice) ((struct way_out){key, NULL, false, advice})

/*
 * Records a refusal with its advice, and lets the pass go on to find the others. It reads:
 *     policy "hardened" refuses FORMAT; INSTEAD, or list it under KEY
 * Engines guess an exit status from errno's words, so FORMAT has none of them.
 */
void pass_refuse(const struct pass *pass, struct way_out way, const char *format, ...)
	PRINTF_LIKE(3);

/*
 * Fails with the code EPERM if there was a refusal. The text tells of them all, and ends with the
 * policy file that lifts them, on one line.
 */
int pass_verdict(const struct pass *pass, struct error *err);
