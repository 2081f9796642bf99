/*
 * Watches (files.h) that last between requests, for a client that polls. Changes wait in the pipes
 * and sockets on their way, so the front holds none. A watcher ends with the service.
 */
#pragma once

#include "serve/core/files.h"

#define WATCHERS_MAX 64 /* of one client */

struct watcher {
	LIST_ENTRY(watcher) link;
	struct tenancy *tenancy;
	char id[PARCEL_ID_MAX + 1];
	struct transfer transfer;
	struct error failure; /* its code is 0 until there is one */
	bool is_taken;

	/* For whoever has taken it. */
	bool wants_entries;
	bool is_over; /* it ends when it is given back */
};

/* Each takes it: "AUTO_WATCHER struct watcher *watcher = ...". An unknown id is ENOENT. */
struct watcher *watcher_open(struct file_access access, const char *path, bool recursive,
			     struct error *err);
struct watcher *watcher_take(struct tenancy *tenancy, const char *id, struct error *err);
void watcher_give_back(struct watcher **taken);
#define AUTO_WATCHER __attribute__((cleanup(watcher_give_back)))

/* Returns 1 with the transfer's entry, or 0 at the deadline. An error comes again and again. */
int watcher_next(struct watcher *watcher, uint64_t deadline, struct error *err);
