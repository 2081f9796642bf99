/*
 * The service behind `redoubt-serve mcp`: an ordinary one on a socket that only root can reach. All
 * who give the same flags share it. The first starts it, and it ends after the last has gone,
 * however that happens. Its workspaces are then put away, in its state directory.
 */
#pragma once

#include "base/list.h"

struct own_service {
	struct strings argv;
	const char *socket;
	const char *presence; /* a file on which each user holds a shared lock */
	int presence_lock;
};

/* Makes this process one of its users. `flags` are the service's, and end with NULL. */
int own_service_join(struct arena *arena, const char *const *flags, struct own_service *service,
		     struct error *err);

/* A connection to it. It is started if need be, and writes why it could not be on stderr. */
int own_service_connect(const struct own_service *service, struct error *err);
