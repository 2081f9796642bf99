#include "image/draft.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "copy/copy.h"
#include "image/hostile.h"
#include "state/lease.h"

/* The error is ENOENT where it has been removed meanwhile. */
static int claim(const struct shelf *shelf, const char *name, int locking, struct draft *draft,
		 struct error *err)
{
	const char *path = arena_printf(shelf->arena, "%s/%s", shelf->path, name);
	AUTO_CLOSE int dir = openat(shelf->dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 || TEMP_FAILURE_RETRY(flock(dir, LOCK_EX | locking)) < 0)
		return fail_errno(err, "lock %s", path);
	if (!shelf_still_has(shelf, name, dir))
		return fail_code(err, ENOENT, "%s is gone", path);
	*draft = (struct draft){shelf, name, path, fd_take(&dir)};
	return 0;
}

static int64_t remove_entries(void *argument, struct error *err)
{
	const struct draft *draft = argument;
	struct strings names;

	if (directory_list(draft->shelf->arena, draft->dir, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (copy_remove(draft->dir, *name, err) < 0)
			return -1;
	return 0;
}

static int empty(struct draft *draft, struct error *err)
{
	const struct host *host = draft->shelf->host;

	if ((host->privileged && lease_release(host_shared_directory(host), draft->dir, err) < 0) ||
	    hostile_as_owner(host, remove_entries, draft, err) < 0)
		return fail_context(err, "clear %s", draft->path);
	return 0;
}

int draft_open(const struct shelf *shelf, const char *reference, struct draft *draft,
	       struct error *err)
{
	const char *name =
		arena_printf(shelf->arena, "drafts/%s", shelf_hash(shelf->arena, reference));

	do {
		if (mkdirat(shelf->dir, name, 0700) < 0 && errno != EEXIST)
			return fail_errno(err, "mkdir %s/%s", shelf->path, name);
		if (claim(shelf, name, 0, draft, err) == 0)
			return empty(draft, err);
	} while (err->code == ENOENT);
	return -1;
}

void draft_close(struct draft *draft)
{
	struct error err;

	if (!draft->shelf)
		return;
	if (empty(draft, &err) < 0)
		log_warning("%s", err.text);
	unlinkat(draft->shelf->dir, draft->name, AT_REMOVEDIR);
	fd_close(&draft->dir);
	draft->shelf = NULL;
}

void drafts_sweep(const struct shelf *shelf)
{
	struct error ignored;
	struct strings names;

	if (directory_list(shelf->arena, shelf->dir, "drafts", &names, &ignored) < 0)
		return;
	FOR_EACH(name, &names) {
		AUTO_DRAFT struct draft draft = {0};

		claim(shelf, arena_printf(shelf->arena, "drafts/%s", *name), LOCK_NB, &draft,
		      &ignored);
	}
}
