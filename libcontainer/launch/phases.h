/*
 * When the runtime takes which of the child's messages. The child loses privilege as it goes, and
 * must not be able to have the runtime do later what it could ask for earlier.
 */
#pragma once

#include <stdbool.h>

#include "launch/channel.h"

enum phase {
	PHASE_JOINING,	/* the short-lived process that joins namespaces for it speaks */
	PHASE_BIRTH,	/* the child has not spoken yet */
	PHASE_MOUNTING, /* the first process only: it has the host's files in view */
	PHASE_MOUNTED,	/* the first process only: it goes on to enter the image */
	PHASE_ENTERING, /* it is among the container's files, and gives up its privilege */
	PHASE_CONFINED, /* it has all that it could ask for */
	PHASE_READY,
};

/* Moves *phase on for a message that is in turn. Any other is the error EPROTO. */
int phase_accept(enum phase *phase, bool first_process, enum message_type type, struct error *err);
