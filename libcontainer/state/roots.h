/*
 * Where containers are kept. Each engine names a --root of its own, which its user seldom knows, so
 * `create` leaves a link to it. Version 1:
 *
 *     SHARED/roots.v1/KEY    a link to one --root; dropped once that is gone
 */
#pragma once

#include "base/text.h"

/* Takes one system call for a root that is known. Without it, a root is only harder to find. */
void roots_note(const char *shared_directory, const char *root);

/* Adds those that were noted, and where engines usually have theirs, each once. */
void roots_find(struct arena *arena, const char *shared_directory, struct strings *roots);
