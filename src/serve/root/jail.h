/* The confinement of the front, the process that reads what clients send. */
#pragma once

#include "base/error.h"
#include "policy/contents.h"

/* Its uid and gid, by which a policy also knows its store. No container or systemd unit has it. */
#define JAIL_ID JOB_STORE_OWNER

/*
 * Makes `directory` the caller's root, without devices or programs, in mount, network, ipc and
 * uts namespaces of its own. Then gives up root and every capability for good, and loads a filter
 * that leaves it its files, its memory, and the sockets that it holds or accepts.
 *
 * The caller dies with its parent. It must hold no descriptor of a directory outside.
 */
int jail_enter(const char *directory, struct error *err);
