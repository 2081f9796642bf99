#include "keeper/twins.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "policy/places.h"

/* The container can hold a lease on its copy, which must not keep us waiting. */
static int reopen(int fd, int access)
{
	AUTO_FREE struct arena arena = {0};

	return open(arena_printf(&arena, "/proc/self/fd/%d", fd), access | O_NONBLOCK | O_CLOEXEC);
}

/* Of a file that is too large it reads the end, or with `whole` nothing. */
static bool read_text(int fd, bool whole, struct text *text)
{
	struct stat status;
	ssize_t count;
	off_t size;

	if (fstat(fd, &status) < 0 || (whole && status.st_size > TWIN_MOST_BYTES))
		return false;
	size = MIN(status.st_size, TWIN_MOST_BYTES);
	count = pread(fd, text_reserve(text, (size_t)size), (size_t)size, status.st_size - size);
	text->length = (size_t)MAX(count, 0);
	return count == size;
}

/* In place, as the engines do it, since the file is bound. */
static bool write_text(int fd, const struct text *text)
{
	return fd >= 0 && pwrite(fd, text_string(text), text->length, 0) == (ssize_t)text->length &&
	       ftruncate(fd, (off_t)text->length) == 0;
}

static bool begins_with(const struct text *text, const struct text *start)
{
	return text->length >= start->length &&
	       memcmp(text_string(text), text_string(start), start->length) == 0;
}

static bool is_same(const struct text *a, const struct text *b)
{
	return a->length == b->length && begins_with(a, b);
}

static void agree(struct twin *twin, const struct text *text)
{
	char *kept = realloc(twin->agreed, text->length + 1);

	if (!kept)
		return;
	twin->agreed = memcpy(kept, text_string(text), text->length);
	twin->agreed_length = text->length;
}

/* `first`, and then what `longer` has after `agreed`. */
static struct text with_addition(struct arena *arena, const struct text *first,
				 const struct text *longer, const struct text *agreed)
{
	struct text sum = {.arena = arena};

	text_add_bytes(&sum, text_string(first), first->length);
	text_add_bytes(&sum, text_string(longer) + agreed->length, longer->length - agreed->length);
	return sum;
}

struct text twin_merge(struct arena *arena, const struct text *agreed, const struct text *source,
		       const struct text *copy)
{
	bool source_was_extended = begins_with(source, agreed);
	bool copy_was_extended = begins_with(copy, agreed);

	/* A copy that was made after the engine's change has that already. */
	if (begins_with(copy, source) && (source_was_extended || !copy_was_extended))
		return *copy;
	if (copy_was_extended)
		return with_addition(arena, source, copy, agreed);
	return source_was_extended ? with_addition(arena, copy, source, agreed) : *source;
}

static bool write_copy(const struct twin *twin, const struct text *text)
{
	AUTO_CLOSE int copy = reopen(twin->copy, O_WRONLY);

	return write_text(copy, text);
}

/* The engines empty a file and then write it, and that first step is not to be carried over. */
static bool is_steady(const struct twin *twin, const struct text *source)
{
	struct text again = {.arena = source->arena};

	return read_text(twin->source, !twin->is_report, &again) && is_same(&again, source);
}

void twin_reconcile(struct twin *twin)
{
	const struct text agreed = {.data = twin->agreed, .length = twin->agreed_length};
	AUTO_FREE struct arena arena = {0};
	struct text source = {.arena = &arena};
	struct text copy = {.arena = &arena};
	struct text merged;

	if (!read_text(twin->source, !twin->is_report, &source) ||
	    !read_text(twin->copy, !twin->is_report, &copy))
		return;
	if (!is_same(&source, &copy) && !is_steady(twin, &source))
		return;
	merged = twin->is_report ? copy : twin_merge(&arena, &agreed, &source, &copy);
	if (merged.length <= TWIN_MOST_BYTES &&
	    (is_same(&merged, &copy) || write_copy(twin, &merged)) &&
	    (is_same(&merged, &source) || write_text(twin->source, &merged)))
		agree(twin, &merged);
}

/* The workload may be running, and its image's links may lead anywhere among its files. */
static int open_copy(const struct mount *mount, int root)
{
	AUTO_CLOSE int file = inroot_open(root, mount->destination, O_PATH);
	struct statfs system;
	struct statx status;

	if (file < 0 || statx(file, "", AT_EMPTY_PATH, STATX_TYPE, &status) < 0 ||
	    !S_ISREG(status.stx_mode) || !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
	    fstatfs(file, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC ||
	    system.f_flags & ST_RDONLY)
		return -1;
	return reopen(file, O_RDONLY);
}

int twin_open(const struct mount *mount, int root, struct twin *twin, struct error *err)
{
	AUTO_CLOSE int copy = open_copy(mount, root);
	AUTO_CLOSE int source = copy < 0 ? -1 : judged_source_open(mount, err);
	AUTO_FREE struct arena arena = {0};
	struct text text = {.arena = &arena};

	if (source < 0)
		return copy < 0 || is_unreachable(err->code) ? 0 : -1;
	fd_replace(&source, reopen(source, O_RDWR));
	if (source < 0)
		return errno == EACCES || errno == EROFS
			       ? 0
			       : fail_errno(err, "open %s", mount->source);
	*twin = (struct twin){fd_take(&source), fd_take(&copy), mount->tending == TEND_REPORT};
	if (read_text(twin->source, true, &text))
		agree(twin, &text);
	return 1;
}

void twin_close(struct twin *twin)
{
	fd_close(&twin->source);
	fd_close(&twin->copy);
	free(twin->agreed);
	twin->agreed = NULL;
}
