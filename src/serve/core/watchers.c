#include "serve/core/watchers.h"

#include <stdio.h>
#include <stdlib.h>

static void end(struct watcher *watcher)
{
	LIST_REMOVE(watcher, link);
	transfer_close(&watcher->transfer);
	tenancy_release(&watcher->tenancy);
	free(watcher);
}

/* Also ends those whose workspaces have gone. */
static size_t count_of(struct core *core, const char *client)
{
	size_t count = 0;

	for (struct watcher *each = LIST_FIRST(&core->watchers), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		if (!each->is_taken && each->tenancy->phase == TENANCY_GONE)
			end(each);
		else
			count += text_equal(each->tenancy->terms.client, client);
	}
	return count;
}

struct watcher *watcher_open(struct file_access access, const char *path, bool recursive,
			     struct error *err)
{
	struct core *core = access.tenancy->core;
	AUTO_FREE struct arena arena = {0};
	struct watcher *watcher;

	if (count_of(core, access.tenancy->terms.client) >= WATCHERS_MAX) {
		error_set(err, OVER_QUOTA, "this token has %d watchers; remove one", WATCHERS_MAX);
		return NULL;
	}
	watcher = calloc(1, sizeof(*watcher));
	if (!watcher)
		out_of_memory();
	watcher->tenancy = tenancy_hold(access.tenancy);
	watcher->is_taken = true;
	(void)snprintf(watcher->id, sizeof(watcher->id), "%s", core_new_id(core, &arena));
	LIST_INSERT_HEAD(&core->watchers, watcher, link);
	if (files_watch(&watcher->transfer, access, path, recursive, err) == 0)
		return watcher;
	end(watcher);
	return NULL;
}

struct watcher *watcher_take(struct tenancy *tenancy, const char *id, struct error *err)
{
	struct watcher *watcher = LIST_FIRST(&tenancy->core->watchers);

	while (watcher && (watcher->tenancy != tenancy || !text_equal(watcher->id, id)))
		watcher = LIST_NEXT(watcher, link);
	if (watcher && !watcher->is_taken) {
		watcher->is_taken = true;
		return watcher;
	}
	if (watcher)
		error_set(err, EALREADY, "another request is using that watcher");
	else
		error_set(err, ENOENT, "the watcher \"%.64s\" was not found", id);
	return NULL;
}

void watcher_give_back(struct watcher **taken)
{
	if (*taken && (*taken)->is_over)
		end(*taken);
	else if (*taken)
		(*taken)->is_taken = false;
}

int watcher_next(struct watcher *watcher, uint64_t deadline, struct error *err)
{
	if (!watcher->failure.code) {
		int more = transfer_next(&watcher->transfer, deadline, err);

		if (more > 0)
			return 1;
		if (more < 0 && (err->code == ETIMEDOUT || err->code == ECANCELED))
			return 0;
		if (!more)
			error_set(err, EIO, "the watch has ended");
		watcher->failure = *err;
	}
	*err = watcher->failure;
	return -1;
}
