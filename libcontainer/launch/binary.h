/*
 * A container can reach the runtime's binary through /proc/self/exe of a process that we started
 * there. Remapped root does not own that file; for any other container it must be read-only.
 */
#pragma once

#include "base/host.h"

/*
 * Executes the program anew from a read-only view of its binary, unless it runs from one already
 * or no container of this caller could write it. With `argv` NULL, having to is an error.
 */
int binary_protect(const struct host *host, bool remapped, char **argv, struct error *err);
