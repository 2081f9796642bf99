/*
 * Small trees of our own that many sandboxes share, such as the default root. Each lies in the
 * shared directory under a hash of its contents, and is made once.
 */
#pragma once

#include <sys/stat.h>

#include "base/host.h"

/* Tables name its first three members by position. */
struct node { /* NOLINT(clang-analyzer-optin.performance.Padding) */
	const char *path;
	mode_t mode;
	const char *content; /* of a file or a link */
	const char *source;  /* the host's file to copy; `content` then only tells versions apart */
	const void *data;    /* or these bytes */
	size_t size;
	uid_t owner; /* and group; without root it is the caller's */
};

struct nodes {
	LIST_OF(struct node);
};

/* Returns its path. A directory comes before what is in it. */
const char *skeleton_provide(struct arena *arena, const struct host *host,
			     const struct nodes *nodes, struct error *err);

/* Adds the files of /etc that name a sandbox and its loopback. */
void skeleton_add_names(struct arena *arena, struct nodes *nodes);

/* What an engine would add to an image: those files, and a rule that has sudo keep the proxy. */
const char *skeleton_of_fittings(struct arena *arena, const struct host *host, struct error *err);
