/*
 * Which system calls the filter refused, for confine_request.report_denials. Each refused call
 * waits until it is answered here, so poll the listener from the moment that it arrives.
 */
#pragma once

#include "confine/confine.h"

#define DENIALS_MAX 256 /* distinct calls; later ones are answered, and not recorded */

struct denial {
	uint32_t architecture; /* AUDIT_ARCH_* */
	uint32_t number;
	bool fallback; /* it only ever got ENOSYS or EOPNOTSUPP, which callers take in their stride
			*/
};

/* All zeroes is an empty record. */
struct denials {
	struct denial calls[DENIALS_MAX];
	size_t count;
	uint64_t total; /* refusals with repeats, without the fallbacks */
};

/*
 * Takes one notification, records it, and answers with the error that the plain filter gives.
 * Call it when poll() shows POLLIN; POLLHUP means that no process is left. A caller that has gone
 * in the meantime is no error.
 */
int denials_answer(const struct confinement *confinement, int listener, struct denials *denials,
		   struct error *err);

/*
 * The calls' names, in the order of their first refusal; "syscall_N" for one that has none.
 * Loads libseccomp only when there is something to name.
 */
struct strings denials_names(struct arena *arena, const struct denials *denials,
			     bool with_fallbacks);
