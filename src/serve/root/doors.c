#include "serve/root/doors.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/socket.h"
#include "serve/common/fields.h"
#include "serve/common/parcel.h"

static const char *hall(const struct host *host)
{
	return arena_printf(host->arena, "%s/doors.v1", host_shared_directory(host));
}

static const char *path_of(const struct host *host, const char *id, uint64_t pid)
{
	return arena_printf(host->arena, "%s/%s.%" PRIu64, hall(host), id, pid);
}

/* It gets its name only once it listens, or a clerk could take it for a dead one. */
int door_open(const struct host *host, const char *id, pid_t pid, const char **path,
	      struct error *err)
{
	const char *own = path_of(host, id, (uint64_t)pid);
	const char *early = arena_printf(host->arena, "%s.new", own);
	AUTO_CLOSE int dir = directory_open_or_make(hall(host), 0700, err);
	AUTO_CLOSE int door = -1;

	unlink(early);
	door = dir < 0 ? -1 : socket_bind(early, SOCK_SEQPACKET | SOCK_NONBLOCK, err);
	if (door < 0)
		return -1;
	if (listen(door, SOMAXCONN) < 0 || rename(early, own) < 0)
		return fail_errno(err, "listen on %s", own);
	*path = own;
	return fd_take(&door);
}

static struct strings doors_of(const struct host *host, const char *id)
{
	const char *prefix = arena_printf(host->arena, "%s.", id);
	struct strings names = {0};
	struct strings paths = {0};
	struct error none;

	directory_list(host->arena, AT_FDCWD, hall(host), &names, &none);
	FOR_EACH(name, &names)
		if (text_after(*name, prefix))
			strings_add(host->arena, &paths,
				    arena_printf(host->arena, "%s/%s", hall(host), *name));
	return paths;
}

static int knock(const char *path)
{
	struct error err;
	int door;

	if (text_ends_with(path, ".new"))
		return -1;
	door = socket_connect(path, SOCK_SEQPACKET, &err);
	if (door < 0 && err.code == ECONNREFUSED)
		unlink(path);
	return door;
}

/* Returns false for a command that has ended. */
static bool describe(struct arena *arena, const char *path, struct pairs *description)
{
	AUTO_CLOSE int door = knock(path);
	struct error ended;

	return door >= 0 && parcel_send(door, PARCEL_COMMANDS, 0, NULL, 0, -1) == 0 &&
	       parcel_receive_message(arena, door, description, NULL, &ended) == PARCEL_ITEM;
}

int doors_describe(const struct host *host, const char *id, int front, struct error *err)
{
	struct strings paths = doors_of(host, id);

	FOR_EACH(path, &paths) {
		AUTO_FREE struct arena arena = {0};
		struct text item = {.arena = &arena};
		struct pairs description;

		if (!describe(&arena, *path, &description))
			continue;
		FOR_EACH(field, &description)
			fields_add(&item, field->key, field->value);
		if (parcel_send_message(front, PARCEL_ITEM, &item, -1) < 0)
			return fail_errno(err, "answer the front");
	}
	return 0;
}

static const char *find_tagged(const struct host *host, const char *id, const char *tag)
{
	struct strings paths = doors_of(host, id);

	FOR_EACH(path, &paths) {
		AUTO_FREE struct arena arena = {0};
		struct pairs description;

		if (describe(&arena, *path, &description) &&
		    text_equal(pairs_get(&description, "tag"), tag))
			return *path;
	}
	return NULL;
}

int doors_show_in(const struct host *host, const char *id, const struct pairs *request, int front,
		  struct error *err)
{
	const char *tag = pairs_get(request, "tag");
	uint64_t pid = fields_number(request, "pid");
	const char *path = tag ? find_tagged(host, id, tag) : path_of(host, id, pid);
	AUTO_CLOSE int door = path ? knock(path) : -1;

	if (door >= 0 && parcel_send(door, PARCEL_JOIN, fields_number(request, "hears") != 0, NULL,
				     0, front) == 0)
		return 0;
	if (tag)
		return fail_code(err, UNKNOWN_COMMAND, "no command with the tag \"%.64s\" runs",
				 tag);
	return fail_code(err, UNKNOWN_COMMAND, "no command with the pid %" PRIu64 " runs", pid);
}

void doors_sweep(const struct host *host, const char *id)
{
	struct strings paths = doors_of(host, id);

	FOR_EACH(path, &paths)
		unlink(*path);
}
