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
};

/* Records a change. */
void pass_note(const struct pass *pass, const char *setting, const char *format, ...)
	PRINTF_LIKE(3);

/*
 * Records a refusal, and lets the pass go on to find the others. It reads:
 *     policy "hardened" refuses FORMAT; REMEDY SETTING in a policy of your own, or ...
 * Engines guess an exit status from errno's words, so FORMAT has none of them.
 */
void pass_refuse(const struct pass *pass, const char *remedy, const char *setting,
		 const char *format, ...) PRINTF_LIKE(4);

/* Fails with the first refusal, and the code EPERM, if there is one. */
int pass_verdict(const struct pass *pass, struct error *err);

#define LIST_IT "list it under"
#define TURN_ON "turn on"
#define TURN_OFF "turn off"
#define RAISE "raise"
