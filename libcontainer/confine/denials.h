/*
 * The system calls that a policy's filter denies, where it reports them to a listener. Each waits
 * until it is answered here, so poll the listener from the moment that it arrives.
 */
#pragma once

#include "base/list.h"
#include "confine/filter_program.h"

#define DENIALS_MAX 256 /* distinct calls; later ones are answered, and only add to the total */

enum denial_kind {
	DENIAL_PROFILE,	    /* by the policy's profile alone */
	DENIAL_CONFIGS_TOO, /* the config's filter would deny it as well */
	DENIAL_SET_ID,	    /* a set-id mode, on a file that the host's users can reach */
	DENIAL_LISTENER,    /* it asked for a seccomp listener beside ours */

	/* A policy that learns let it go on: */
	DENIAL_WAIVED,
	DENIAL_WAIVED_ABI, /* all calls that have nothing against them but the 32-bit ABI */
};

struct denial {
	uint32_t architecture; /* AUDIT_ARCH_* */
	uint32_t number;
	uint64_t count;
	uint16_t kind;
	uint16_t error; /* that it got, or would have got */
};

/* All zeroes is an empty record. It holds no pointer, so it can be stored as it is. */
struct denials {
	struct denial calls[DENIALS_MAX];
	uint64_t count;
	uint64_t total; /* with repeats; without those that were waived, or are fallbacks */
};

/*
 * Takes one notification: 1, or 0 when its caller has gone in the meantime. Call it when poll()
 * shows POLLIN; POLLHUP means that no process is left.
 */
int denials_receive(int listener, struct seccomp_notif *request, struct error *err);

/* What a call amounts to, by the verdict of the program that confine_rules() gives. */
struct denial denial_of(const struct seccomp_data *call, uint32_t verdict);

/* Fails the call with the denial's error, or lets a waived one go on. */
int denial_answer(const struct denial *denial, int listener, const struct seccomp_notif *request,
		  struct error *err);

void denials_record(struct denials *denials, const struct denial *denial);

bool denial_is_waived(const struct denial *denial);

/* Whether it got ENOSYS or EOPNOTSUPP, after which most programs try another way. */
bool denial_is_fallback(const struct denial *denial);

/* "syscall_N" for a call that has none. Loads libseccomp. */
const char *denial_name(struct arena *arena, const struct denial *denial) NEVER_NULL;
