#include "copy/data.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"

enum { BLOCK_BYTES = 512, BUFFER_BYTES = 65536 };

static int refuse_size(const struct copy *copy, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	return fail_code(err, EFBIG, "more than %s in all", format_size(&arena, copy->byte_limit));
}

static int count_surplus(struct copy *copy, uint64_t bytes, const char *why, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	if (copy->surplus_limit && bytes > copy->surplus_limit - copy->surplus)
		return fail_code(err, EFBIG,
				 "%s, and the copy would take over %s more than the original", why,
				 format_size(&arena, copy->surplus_limit));
	copy->surplus += bytes;
	return 0;
}

static uint64_t bytes_held(const struct stat *status)
{
	return (uint64_t)MIN(status->st_blocks * BLOCK_BYTES, status->st_size);
}

int data_count_repeat(struct copy *copy, const struct stat *source, struct error *err)
{
	return count_surplus(copy, bytes_held(source), "it cannot be a hard link there", err);
}

/* Returns 1 after `size` bytes, and 0 if the file ends first. */
static int copy_range(struct copy *copy, int from, int to, uint64_t size, struct error *err)
{
	char buffer[BUFFER_BYTES];

	while (size) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from, buffer, MIN(size, sizeof(buffer))));

		if (got <= 0)
			return got < 0 ? fail_errno(err, "read") : 0;
		if (copy->byte_limit && (uint64_t)got > copy->byte_limit - copy->bytes)
			return refuse_size(copy, err);
		if (fd_write_all(to, buffer, (size_t)got) < 0)
			return fail_errno(err, "write");
		copy->bytes += (uint64_t)got;
		size -= (uint64_t)got;
	}
	return 1;
}

static int copy_to_end(struct copy *copy, int from, off_t size, int to, struct error *err)
{
	int more = copy_range(copy, from, to, (uint64_t)size, err);

	while (more > 0 && (more = copy_range(copy, from, to, BUFFER_BYTES, err)) > 0)
		if (count_surplus(copy, BUFFER_BYTES, "it grows while it is read", err) < 0)
			return -1;
	return more;
}

/* A file system such as FAT would fill a hole with zeroes that nobody has counted. */
static bool can_have_holes(int empty)
{
	struct stat status;
	bool can = ftruncate(empty, MIB) == 0 && fstat(empty, &status) == 0 &&
		   status.st_blocks * BLOCK_BYTES < status.st_size;

	return ftruncate(empty, 0) == 0 && can;
}

static int copy_around_holes(struct copy *copy, int from, off_t size, int to, struct error *err)
{
	off_t end = 0;
	off_t start;

	while ((start = lseek(from, end, SEEK_DATA)) >= 0) {
		int more;

		end = lseek(from, start, SEEK_HOLE);
		if (end < 0 || lseek(from, start, SEEK_SET) < 0 || lseek(to, start, SEEK_SET) < 0)
			return fail_errno(err, "seek");
		more = copy_range(copy, from, to, (uint64_t)MAX(end - start, 1), err);
		if (more <= 0)
			return more;
	}
	if (errno != ENXIO)
		return fail_errno(err, "seek");
	return ftruncate(to, MAX(size, end)) < 0 ? fail_errno(err, "write") : 0;
}

int data_copy(struct copy *copy, int from, const struct stat *source, int to, struct error *err)
{
	/* Its count of blocks would not tell: on ext4 that includes one for extended attributes. */
	const off_t hole =
		S_ISREG(source->st_mode) && source->st_size ? lseek(from, 0, SEEK_HOLE) : -1;

	if (hole >= 0 && hole < source->st_size) {
		if (can_have_holes(to))
			return copy_around_holes(copy, from, source->st_size, to, err);
		if (count_surplus(copy, (uint64_t)source->st_size - bytes_held(source),
				  "it cannot have holes there", err) < 0)
			return -1;
	}
	if (hole >= 0 && lseek(from, 0, SEEK_SET) < 0)
		return fail_errno(err, "seek");
	return copy_to_end(copy, from, source->st_size, to, err);
}
