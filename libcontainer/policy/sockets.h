/*
 * Sockets in binds. A read-only mount stops no connect(), and who listens cannot be told from the
 * file, so a socket is known by its name.
 */
#pragma once

#include "policy/places.h"

/* Whether that is the name of a database's socket, which gives no power over the host. */
bool is_database_socket(const char *path);

/* What the searches for one container share. */
struct socket_search {
	const struct locator *locator;
	struct strings listening; /* control sockets that the kernel lists, once that was needed */
	bool asked_kernel;
};

/*
 * Looks below a directory for a socket that controls the host or holds its keys, such as an
 * engine's. `found` is its relative path, or NULL. In a large tree, only the first directories are
 * read; beyond them, only sockets that are bound in our network namespace are found.
 */
int control_socket_find(struct socket_search *search, const char *directory, const char **found,
			struct error *err);
