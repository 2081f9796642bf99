/*
 * The containers' directories under --root. Making one claims the id, and a lock on it orders the
 * commands that change the container. The kernel drops the lock of a command that is killed.
 */
#pragma once

#include "base/list.h"

/* The whole text of the error for an unknown id, which engines match. */
#define STORE_UNKNOWN "container does not exist"

/* Refuses an id that is in use, or is not letters, digits and "_+-.". Claims nothing. */
int store_check_unused(const char *root, const char *id, struct error *err);

/* Makes the directory, and returns it locked. The error for an id in use is EEXIST. */
int store_claim(const char *root, const char *id, struct error *err);

/* The error for an unknown id is ENOENT. */
int store_open(const char *root, const char *id, struct error *err);

/* The error is EWOULDBLOCK where it would have to wait, and ENOENT once the directory is gone. */
int store_lock(int dir, bool wait, struct error *err);

void store_unlock(int dir);

/* Removes the locked directory with all that is in it. */
int store_remove(const char *root, const char *id, int dir, struct error *err);
