/*
 * The containers' directories under --root. Making one claims the id, and a lock on it orders the
 * commands that change the container. The kernel drops the lock of a command that is killed.
 */
#pragma once

#include "base/list.h"

/* The code of the error for an unknown id. No file that is missing gives it. */
#define STORE_UNKNOWN EIDRM

/* Sets that error, in the words that engines match. Returns -1. */
int store_fail_unknown(struct error *err);

/* Refuses an id that is in use, or is not letters, digits and "_+-.". Claims nothing. */
int store_check_unused(const char *root, const char *id, struct error *err);

/* Makes the directory, and returns it locked. The error for an id in use is EEXIST. */
int store_claim(const char *root, const char *id, struct error *err);

int store_open(const char *root, const char *id, struct error *err);

/* The error is EWOULDBLOCK where it would have to wait, and STORE_UNKNOWN once it is removed. */
int store_lock(int dir, bool wait, struct error *err);

void store_unlock(int dir);

/* Removes the locked directory with all that is in it. */
int store_remove(const char *root, const char *id, int dir, struct error *err);
