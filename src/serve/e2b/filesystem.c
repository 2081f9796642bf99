#include "serve/e2b/filesystem.h"

#include <limits.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/core/watchers.h"
#include "serve/e2b/entries.h"
#include "serve/e2b/rpc.h"

/* Of a list, how much is gathered before it is sent; of polled changes, how much in one answer. */
#define BATCH_BYTES (32 * KIB)

/* A change that the client has just made may still be on its way. */
#define POLL_PATIENCE (20 * NS_PER_MS)

struct file_call {
	struct arena *arena;
	struct file_access access;
	struct file_request request;
	struct json_writer json; /* with its object open */
};

/* What is kept of the request is small, since a watch keeps it for long. */
static int open_call(struct e2b_call *call, bool streams, struct file_call *own, struct error *err)
{
	struct arena *arena = call->dialogue->arena;
	struct file_request *request = &own->request;
	const char **strings[] = {&request->path, &request->destination, &request->watcher};
	AUTO_FREE struct arena scratch = {0};

	*own = (struct file_call){arena, .json.text.arena = arena};
	json_open_object(&own->json, NULL);
	if (rpc_access(call, &own->access, err) < 0 ||
	    rpc_read(call, streams, &scratch, &file_request_type, request, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = arena_printf(arena, "%.*s", PATH_MAX, *strings[i] ?: "");
	return 0;
}

static int answer(struct e2b_call *call, struct file_call *own, const struct file_entry *entry)
{
	if (entry)
		entry_put(&own->json, "entry", entry);
	json_close_object(&own->json);
	return e2b_answer_json(call, 200, &own->json);
}

static int get_entry(struct e2b_call *call, struct error *err)
{
	struct file_entry entry;
	struct file_call own;

	if (open_call(call, false, &own, err) < 0 ||
	    files_stat(own.arena, own.access, own.request.path, &entry, err) < 0)
		return -1;
	return answer(call, &own, &entry);
}

static int make_directory(struct e2b_call *call, struct error *err)
{
	struct file_entry entry;
	struct file_call own;

	if (open_call(call, false, &own, err) < 0 ||
	    files_make_directory(own.arena, own.access, own.request.path, &entry, err) < 0)
		return -1;
	return answer(call, &own, &entry);
}

/* An empty path is the user's home, which nobody means to move or to remove so. */
static int check_named(const char *path, struct error *err)
{
	return *path ? 0 : fail(err, "the path is empty");
}

static int move(struct e2b_call *call, struct error *err)
{
	struct file_entry entry;
	struct file_call own;

	if (open_call(call, false, &own, err) < 0 || check_named(own.request.path, err) < 0 ||
	    check_named(own.request.destination, err) < 0 ||
	    files_move(own.arena, own.access, own.request.path, own.request.destination, &entry,
		       err) < 0)
		return -1;
	return answer(call, &own, &entry);
}

static int remove_tree(struct e2b_call *call, struct error *err)
{
	struct file_call own;

	if (open_call(call, false, &own, err) < 0 || check_named(own.request.path, err) < 0 ||
	    files_remove(own.access, own.request.path, err) < 0)
		return -1;
	return answer(call, &own, NULL);
}

static int list(struct e2b_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	struct file_call own;
	int more;

	if (open_call(call, false, &own, err) < 0 ||
	    files_list(&transfer, own.access, own.request.path, MAX(own.request.depth, 1), err) < 0)
		return -1;
	json_open_array(&own.json, "entries");
	while ((more = transfer_next(&transfer, NO_DEADLINE, err)) > 0) {
		entry_put(&own.json, NULL, &transfer.entry);
		if (own.json.text.length >= BATCH_BYTES && e2b_flush_json(call, &own.json, err) < 0)
			return -1;
	}
	json_close_array(&own.json);
	json_close_object(&own.json);
	return more < 0 ? -1 : e2b_flush_json(call, &own.json, err);
}

/* Without an entry, the message is only its kind. */
static int send_event(struct e2b_call *call, const char *kind, const struct file_entry *entry,
		      bool include_entry, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer message = rpc_message(&arena);

	if (entry)
		entry_put_change(&message, kind, entry, include_entry);
	else
		json_open_object(&message, kind);
	return rpc_send(call, &message, err);
}

static int watch(struct e2b_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	const struct rpc_timing timing = rpc_timing_of(call);
	struct file_call own;

	if (open_call(call, true, &own, err) < 0 ||
	    files_watch(&transfer, own.access, own.request.path, own.request.recursive, err) < 0 ||
	    send_event(call, "start", NULL, false, err) < 0)
		return -1;
	for (;;) {
		int more = transfer_next(&transfer, rpc_next_wake(&timing), err);

		if (!more)
			return rpc_end(call, err);
		if ((more < 0 && err->code != ETIMEDOUT) || rpc_check_deadline(&timing, err) < 0 ||
		    send_event(call, more > 0 ? "filesystem" : "keepalive",
			       more > 0 ? &transfer.entry : NULL, own.request.include_entry,
			       err) < 0)
			return -1;
	}
}

static int create_watcher(struct e2b_call *call, struct error *err)
{
	AUTO_WATCHER struct watcher *watcher = NULL;
	struct file_call own;

	if (open_call(call, false, &own, err) < 0)
		return -1;
	watcher = watcher_open(own.access, own.request.path, own.request.recursive, err);
	if (!watcher)
		return -1;
	watcher->wants_entries = own.request.include_entry;
	json_put_string(&own.json, "watcherId", watcher->id);
	return answer(call, &own, NULL);
}

static int poll_watcher(struct e2b_call *call, struct error *err)
{
	AUTO_WATCHER struct watcher *watcher = NULL;
	uint64_t deadline;
	struct file_call own;
	int more = 1;

	if (open_call(call, false, &own, err) < 0)
		return -1;
	watcher = watcher_take(call->tenancy, own.request.watcher, err);
	if (!watcher)
		return -1;
	deadline = deadline_after(POLL_PATIENCE);
	json_open_array(&own.json, "events");
	while (own.json.text.length < BATCH_BYTES &&
	       (more = watcher_next(watcher, deadline, err)) > 0)
		entry_put_change(&own.json, NULL, &watcher->transfer.entry, watcher->wants_entries);
	/* A watcher keeps its error, so the changes that came before it can go first. */
	if (more < 0 && !own.json.after_value)
		return -1;
	json_close_array(&own.json);
	return answer(call, &own, NULL);
}

static int remove_watcher(struct e2b_call *call, struct error *err)
{
	AUTO_WATCHER struct watcher *watcher = NULL;
	struct file_call own;

	if (open_call(call, false, &own, err) < 0)
		return -1;
	watcher = watcher_take(call->tenancy, own.request.watcher, err);
	if (!watcher)
		return -1;
	watcher->is_over = true;
	return answer(call, &own, NULL);
}

static const struct e2b_route routes[] = {
	{"POST", "/filesystem.Filesystem/Stat", get_entry},
	{"POST", "/filesystem.Filesystem/MakeDir", make_directory},
	{"POST", "/filesystem.Filesystem/Move", move},
	{"POST", "/filesystem.Filesystem/Remove", remove_tree},
	{"POST", "/filesystem.Filesystem/ListDir", list},
	{"POST", "/filesystem.Filesystem/WatchDir", watch},
	{"POST", "/filesystem.Filesystem/CreateWatcher", create_watcher},
	{"POST", "/filesystem.Filesystem/GetWatcherEvents", poll_watcher},
	{"POST", "/filesystem.Filesystem/RemoveWatcher", remove_watcher},
	{0},
};

const struct e2b_interface filesystem_interface = {routes, rpc_admit, rpc_answer_error};
