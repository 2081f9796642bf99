/*
 * What a bind may hold that has no fixed place. A read-only mount stops no connect(), and who
 * listens cannot be told from the file, so a socket is known by its name. The job service's store
 * is known by its owner.
 */
#pragma once

#include "policy/places.h"
#include "spec/process.h"

/* The service's own uid, which lies above the ids that containers get. */
#define JOB_STORE_OWNER 0x7fff0000

/* Whether that is the name of a database's socket, which gives no power over the host. */
bool is_database_socket(const char *path);

/* What a container's binds show of places that no list has. */
struct bind_findings {
	size_t count;	   /* of the binds */
	struct ids owners; /* of sources and directories, which may be those users' homes */
	struct strings engine_paths; /* directories that are laid out as an engine's are */
};

/* Adds a uid to the owners, once. */
void findings_add_owner(struct arena *arena, struct bind_findings *findings, uid_t owner);

/* What the searches for one container share. */
struct contents_search {
	const struct locator *locator;
	struct bind_findings *findings;
	struct strings listening; /* control sockets that the kernel lists, once that was needed */
	bool asked_kernel;
};

/*
 * Looks below a directory for a job store, or a socket that controls the host or holds its keys,
 * such as an engine's. `found` names it for a refusal, or is NULL. In a large tree, only the first
 * directories are read; beyond them, only sockets that are bound in our network namespace are
 * found.
 */
int contents_find_danger(struct contents_search *search, const char *directory, const char **found,
			 struct error *err);
