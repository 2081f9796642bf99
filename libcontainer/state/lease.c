#include "state/lease.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"

#define RECORD "lease"
#define CURSOR "next"
#define POD_PREFIX "pod."

struct ledger {
	struct arena arena;
	int dir;
	int cursor; /* locked */
};

static void ledger_close(struct ledger *ledger)
{
	fd_close(&ledger->cursor);
	fd_close(&ledger->dir);
	arena_free(&ledger->arena);
}

#define AUTO_LEDGER __attribute__((cleanup(ledger_close)))

static int ledger_open(struct ledger *ledger, const char *shared_directory, struct error *err)
{
	const char *path = arena_printf(&ledger->arena, "%s/leases.v1", shared_directory);

	ledger->dir = directory_open_or_make(path, 0700, err);
	if (ledger->dir < 0)
		return -1;
	ledger->cursor = openat(ledger->dir, CURSOR, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (ledger->cursor < 0 || TEMP_FAILURE_RETRY(flock(ledger->cursor, LOCK_EX)) < 0)
		return fail_errno(err, "lock %s", path);
	return 0;
}

static const char *range_name(struct ledger *ledger, struct id_range range)
{
	return arena_printf(&ledger->arena, "%" PRIu32, range.first_uid);
}

static struct id_range range_at(const struct id_pool *pool, uint32_t index)
{
	return (struct id_range){pool->start.first_uid + index * RANGE_SIZE,
				 pool->start.first_gid + index * RANGE_SIZE};
}

/* 1 or 0. Any doubt is an error, since a wrong "no" would lease a range twice. */
static int exists(int dir, const char *path, int flags, struct error *err)
{
	struct stat status;

	if (fstatat(dir, path, &status, flags) == 0)
		return 1;
	return errno == ENOENT ? 0 : fail_errno(err, "look for the lease %s", path);
}

/* Ends the lease unless it has a holder. With `prune`, one whose directory is gone is none. */
static int end_if_unheld(struct ledger *ledger, const char *name, bool prune, struct error *err)
{
	struct strings entries;

	if (unlinkat(ledger->dir, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
		return 0;
	if (errno != ENOTEMPTY)
		return fail_errno(err, "remove the lease %s", name);
	if (directory_list(&ledger->arena, ledger->dir, name, &entries, err) < 0)
		return -1;
	FOR_EACH(entry, &entries) {
		bool is_holder = !text_after(*entry, POD_PREFIX);
		int held;

		*entry = arena_printf(&ledger->arena, "%s/%s", name, *entry);
		held = is_holder && prune ? exists(ledger->dir, *entry, 0, err) : is_holder;
		if (held)
			return held < 0 ? -1 : 0;
	}
	FOR_EACH(entry, &entries)
		unlinkat(ledger->dir, *entry, 0);
	if (unlinkat(ledger->dir, name, AT_REMOVEDIR) < 0)
		return fail_errno(err, "remove the lease %s", name);
	return 0;
}

static int find_free(struct ledger *ledger, const struct id_pool *pool, struct id_range *range,
		     struct error *err)
{
	uint32_t next = 0;

	if (pread(ledger->cursor, &next, sizeof(next), 0) < 0)
		return fail_errno(err, "read the leases' cursor");

	/* The second round takes back the ranges of containers that were removed by hand. */
	for (uint32_t step = 0; pool->ranges && step < 2 * pool->ranges; step++) {
		uint32_t index = (next % pool->ranges + step) % pool->ranges;
		const char *name = range_name(ledger, range_at(pool, index));
		int taken;

		if (step >= pool->ranges && end_if_unheld(ledger, name, true, err) < 0)
			return -1;
		taken = exists(ledger->dir, name, AT_SYMLINK_NOFOLLOW, err);
		if (taken < 0)
			return -1;
		if (taken)
			continue;
		next = index + 1;
		if (pwrite(ledger->cursor, &next, sizeof(next), 0) < 0)
			return fail_errno(err, "write the leases' cursor");
		*range = range_at(pool, index);
		return 0;
	}
	return fail_code(err, ENOSPC,
			 "all %" PRIu32 " id ranges are leased; delete stopped containers, or give "
			 "redoubt more ids in /etc/subuid and /etc/subgid",
			 pool->ranges);
}

static const char *pod_marker(struct ledger *ledger, struct id_range range, const char *pod)
{
	return arena_printf(&ledger->arena, "%" PRIu32 "/" POD_PREFIX "%016" PRIx64,
			    range.first_uid, text_hash(pod, strlen(pod)));
}

/* 1 when the container's pod has a range already. */
static int find_shared(struct ledger *ledger, const struct lease_request *request,
		       struct id_range *range, struct error *err)
{
	const struct id_pool *pool = request->pool;
	struct strings names;

	if (request->wanted) {
		*range = *request->wanted;
		return exists(ledger->dir, range_name(ledger, *range), AT_SYMLINK_NOFOLLOW, err);
	}
	if (!request->pod)
		return 0;
	if (directory_list(&ledger->arena, ledger->dir, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names) {
		uint32_t uid;
		const char *key;

		if (!parse_u32(*name, &uid) || uid < pool->start.first_uid)
			continue;
		*range = range_at(pool, (uid - pool->start.first_uid) / RANGE_SIZE);
		key = link_read(&ledger->arena, ledger->dir,
				pod_marker(ledger, *range, request->pod));
		if (text_equal(key, request->pod))
			return 1;
	}
	return 0;
}

int lease_take(const struct lease_request *request, struct id_range *range, struct error *err)
{
	AUTO_LEDGER struct ledger ledger = {.dir = -1, .cursor = -1};
	struct id_range found;
	struct stat status;
	const char *holder;
	int shared;

	if (fstat(request->holder_dir, &status) < 0)
		return fail_errno(err, "stat %s", request->holder_path);
	if (ledger_open(&ledger, request->shared_directory, err) < 0)
		return -1;
	shared = find_shared(&ledger, request, &found, err);
	if (shared < 0 || (!shared && find_free(&ledger, request->pool, &found, err) < 0))
		return -1;

	holder = arena_printf(&ledger.arena, "%" PRIu32 "/%jx.%jx", found.first_uid,
			      (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	if (symlinkat(holder, request->holder_dir, RECORD) < 0 ||
	    (!shared && mkdirat(ledger.dir, range_name(&ledger, found), 0700) < 0) ||
	    symlinkat(request->holder_path, ledger.dir, holder) < 0 ||
	    (!shared && request->pod &&
	     symlinkat(request->pod, ledger.dir, pod_marker(&ledger, found, request->pod)) < 0))
		return fail_errno(err, "lease the ids from %" PRIu32, found.first_uid);
	*range = found;
	return 0;
}

int lease_release(const char *shared_directory, int holder_dir, struct error *err)
{
	AUTO_LEDGER struct ledger ledger = {.dir = -1, .cursor = -1};
	const char *holder = link_read(&ledger.arena, holder_dir, RECORD);

	if (!holder)
		return errno == ENOENT || errno == EINVAL ? 0 : fail_errno(err, "read the lease");
	if (ledger_open(&ledger, shared_directory, err) < 0)
		return -1;
	if (unlinkat(ledger.dir, holder, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "release the lease %s", holder);
	return end_if_unheld(&ledger, path_parent(&ledger.arena, holder), false, err);
}
