/* A process of ours, noted in a link as "PID START-TIME VALUE", so that any later call finds it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define ATTENDANT_STEWARD "steward"
#define ATTENDANT_HOLDER "holder"

struct attendant {
	pid_t pid;
	uint64_t value; /* the noter's own */
};

/* Takes the place of an earlier note of that name. */
int attendant_note(int dir, const char *name, struct attendant attendant, struct error *err);

/* Returns a pidfd. The error is ENOENT without a note, and ESRCH where the process has ended. */
int attendant_open(int dir, const char *name, struct attendant *attendant, struct error *err);

/* Kills it, unless it is the caller, and waits for its end. */
void attendant_end(int dir, const char *name);
