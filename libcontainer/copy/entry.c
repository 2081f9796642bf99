#include "copy/entry.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "copy/attributes.h"
#include "copy/below.h"
#include "copy/data.h"

struct draft {
	char name[32];
};

static const char *describe_kind(mode_t mode)
{
	return S_ISDIR(mode)   ? "a directory"
	       : S_ISLNK(mode) ? "a symbolic link"
	       : S_ISREG(mode) ? "a regular file"
			       : "a special file";
}

int entry_check_kind(const struct copy *copy, const struct copy_entry *entry, struct error *err)
{
	if (copy_mirrors(copy) || !entry->old.st_mode || is_same_kind(&entry->old, &entry->source))
		return 0;
	return fail_code(err, EEXIST, "%s is in the way of %s", describe_kind(entry->old.st_mode),
			 describe_kind(entry->source.st_mode));
}

/* As "audit.log", or rotated, as "audit.log.1" or "audit.log-20260101.gz". */
static bool is_log(const struct inodes *spared, const struct copy_entry *entry)
{
	const char *rest = spared->log_name ? text_after(entry->name, spared->log_name) : NULL;
	struct stat directory;

	return rest && (!*rest || (strchr(".-", *rest) && isdigit((unsigned char)rest[1]))) &&
	       (fstatat(entry->dir, "", &directory, AT_EMPTY_PATH) < 0 ||
		is_same_inode(&directory, &spared->log_directory));
}

bool entry_is_spared(const struct copy *copy, const struct copy_entry *entry, const char *path)
{
	bool is_spared = is_log(&copy->spared, entry);

	FOR_EACH(spared, &copy->spared)
		is_spared |= entry->old.st_mode && is_same_inode(spared, &entry->old);
	if (is_spared && copy->left_out)
		copy->left_out(copy->context, path, "a file that must not be replaced");
	return is_spared;
}

/* Nobody can guess the name, and so nobody can make the copy fail by taking it. */
static struct draft name_draft(void)
{
	uint64_t number = (uint64_t)getpid();
	struct draft draft;

	while (getrandom(&number, sizeof(number), GRND_INSECURE) < 0 && errno == EINTR)
		continue;
	snprintf(draft.name, sizeof(draft.name), COPY_DRAFT_PREFIX "%016" PRIx64, number);
	return draft;
}

/* Puts the draft in place if `result` says that it is whole, and otherwise removes it. */
static int conclude(const struct copy_entry *entry, const struct draft *draft, int result,
		    struct error *err)
{
	if (result == 0 && S_ISDIR(entry->old.st_mode))
		result = copy_remove(entry->dir, entry->name, err);
	if (result == 0 && renameat(entry->dir, draft->name, entry->dir, entry->name) < 0)
		result = fail_errno(err, "replace");
	if (result < 0)
		unlinkat(entry->dir, draft->name, 0);
	return result;
}

/* The new data is a stranger's, so it inherits no privilege. The attributes hold any ACL. */
static int inherit_access(const struct copy *copy, const struct copy_entry *entry, int file,
			  struct error *err)
{
	const struct owner owner = {entry->old.st_uid, entry->old.st_gid};
	const mode_t mode = entry->old.st_mode & 0777;
	AUTO_CLOSE int old = below_open_readable(entry->dir, entry->name, err);

	if (old < 0 || attributes_mirror_extended(copy, old, file, err) < 0 ||
	    attributes_set_access(file, owner, &mode, err) < 0)
		return fail_context(err, "keep the old file's owner and mode");
	return 0;
}

/* A change of owner takes file capabilities away, so the extended attributes come after it. */
static int fill_file(struct copy *copy, const struct copy_entry *entry, int from, int file,
		     struct error *err)
{
	const mode_t *mode = copy->style == COPY_PLAIN ? NULL : &entry->source.st_mode;
	bool inherits = copy->style == COPY_PLAIN && entry->old.st_mode;

	if (data_copy(copy, from, &entry->source, file, err) < 0 ||
	    (inherits ? inherit_access(copy, entry, file, err)
		      : attributes_set_access(file, entry->owner, mode, err)) < 0 ||
	    (copy_mirrors(copy) && attributes_mirror_extended(copy, from, file, err) < 0))
		return -1;
	return attributes_set_times(file, &entry->source, err);
}

static int give_name(int file, int dir, const char *name, struct error *err)
{
	char path[sizeof("/proc/self/fd/-2147483648")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return linkat(AT_FDCWD, path, dir, name, AT_SYMLINK_FOLLOW) < 0 ? fail_errno(err, "create")
									: 0;
}

int entry_put_file(struct copy *copy, const struct copy_entry *entry, int from, struct error *err)
{
	const bool is_final = copy->style == COPY_PLAIN && !entry->old.st_mode;
	const mode_t mode = 0600 | (is_final ? entry->source.st_mode & 0755 : 0);
	const struct draft draft = name_draft();
	const uint64_t bytes_before = copy->bytes;
	const int flags = O_WRONLY | O_CLOEXEC;
	int nameless = copy->hides_drafts ? openat(entry->dir, ".", flags | O_TMPFILE, mode) : -1;
	int file = nameless >= 0 ? nameless
				 : openat(entry->dir, draft.name, flags | O_CREAT | O_EXCL, mode);
	int result;

	if (file < 0)
		return fail_errno(err, "create");
	result = fill_file(copy, entry, from, file, err);
	if (result == 0 && nameless >= 0)
		result = give_name(file, entry->dir, draft.name, err);

	/* A network file system may say only now that it is full. */
	if (close(file) < 0 && result == 0)
		result = fail_errno(err, "write");
	result = conclude(entry, &draft, result, err);
	if (result < 0)
		copy->bytes = bytes_before;
	return result;
}

/* Its mode must be right at once: there is no chmod through an O_PATH descriptor. */
static int make_special_file(int dir, const char *name, mode_t mode)
{
	mode_t callers_mask = umask(0);
	int result = mknodat(dir, name, mode, 0);

	umask(callers_mask);
	return result;
}

static int finish_node(const struct copy_entry *entry, const struct draft *draft, struct error *err)
{
	AUTO_CLOSE int node = below_open(entry->dir, draft->name, O_PATH | O_NOFOLLOW, err);
	struct stat status;

	if (node < 0)
		return -1;
	if (fstat(node, &status) < 0 || !is_same_kind(&status, &entry->source) ||
	    status.st_nlink != 1)
		return fail_code(err, ESTALE, "the copy was replaced meanwhile");
	if (attributes_set_access(node, entry->owner, NULL, err) < 0)
		return -1;
	return attributes_set_times(node, &entry->source, err);
}

int entry_put_node(const struct copy_entry *entry, const char *target, struct error *err)
{
	const struct draft draft = name_draft();

	if ((target ? symlinkat(target, entry->dir, draft.name)
		    : make_special_file(entry->dir, draft.name, entry->source.st_mode)) < 0)
		return fail_errno(err, "create");
	return conclude(entry, &draft, finish_node(entry, &draft, err), err);
}

int entry_put_hard_link(const struct copy_entry *entry, int dir, const char *name,
			struct error *err)
{
	const struct draft draft = name_draft();

	if (linkat(dir, name, entry->dir, draft.name, 0) < 0)
		return fail_errno(err, "link");
	if (conclude(entry, &draft, 0, err) < 0)
		return -1;

	/* Between two names of one file, a rename does nothing. */
	unlinkat(entry->dir, draft.name, 0);
	return 0;
}
