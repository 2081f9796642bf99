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
	uint64_t count;
	bool fallback; /* it only ever got ENOSYS or EOPNOTSUPP, after which callers go on */
};

/* All zeroes is an empty record. It holds no pointer, so it can be stored as it is. */
struct denials {
	struct denial calls[DENIALS_MAX];
	uint64_t count;
	uint64_t total; /* refusals with repeats, without the fallbacks */
};

/*
 * Takes one notification: 1, or 0 when its caller has gone in the meantime. Call it when poll()
 * shows POLLIN; POLLHUP means that no process is left.
 */
int denials_receive(int listener, struct seccomp_notif *request, struct error *err);

/* Records it, and answers with the error that the plain filter gives. */
int denials_refuse(const struct confinement *confinement, int listener,
		   const struct seccomp_notif *request, struct denials *denials, struct error *err);

/* Records a call that has been refused in another way. */
void denials_record(struct denials *denials, const struct seccomp_data *call);

/*
 * The calls' names, in the order of their first refusal; "syscall_N" for one that has none.
 * Loads libseccomp only when there is something to name.
 */
struct strings denials_names(struct arena *arena, const struct denials *denials,
			     bool with_fallbacks);
