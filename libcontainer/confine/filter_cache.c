#include "confine/filter_cache.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"

#define ENTRY_VERSION 1
#define ENTRY_MAX_BYTES MIB

/* An entry is this header, the key, the program, and the library's path. */
struct header {
	uint64_t version;
	uint64_t key_bytes, program_bytes;
	uint64_t checksum;   /* of the program, its size and the path; the key is compared whole */
	uint64_t libseccomp; /* its stamp */
};

static const char *entry_name(struct arena *arena, const struct text *key)
{
	return arena_printf(arena, "%016" PRIx64, text_hash(key->data, key->length));
}

static uint64_t checksum(const struct header *header, const char *body, size_t size)
{
	return text_hash(body, size) ^ header->program_bytes;
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Changes when the library is replaced, and costs far less than loading it to ask. */
static uint64_t library_stamp(const char *path)
{
	struct stat status;

	if (!*path || stat(path, &status) < 0)
		return 0;
	return text_hash((uint64_t[]){status.st_ino, status.st_size, nanoseconds(status.st_ctim)},
			 3 * sizeof(uint64_t));
}

static bool is_private(int fd, mode_t type)
{
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool parse_entry(struct arena *arena, const struct text *entry, const struct text *key,
			struct bpf_program *program)
{
	size_t start = sizeof(struct header) + key->length;
	struct header header;
	const char *body;

	if (entry->length < start)
		return false;
	memcpy(&header, entry->data, sizeof(header));
	body = entry->data + start;
	if (header.version != ENTRY_VERSION || header.key_bytes != key->length ||
	    memcmp(entry->data + sizeof(header), key->data, key->length) != 0 ||
	    header.checksum != checksum(&header, body, entry->length - start) ||
	    header.program_bytes == 0 || header.program_bytes > entry->length - start ||
	    header.program_bytes % sizeof(*program->code) != 0 ||
	    header.libseccomp != library_stamp(body + header.program_bytes))
		return false;
	program->code = arena_copy(arena, body, header.program_bytes);
	program->length = header.program_bytes / sizeof(*program->code);
	return true;
}

bool filter_cache_read(struct arena *arena, const char *directory, const struct text *key,
		       struct bpf_program *program)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_CLOSE int dir = open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int fd = -1;
	struct text entry = {.arena = &scratch};
	struct error ignored;

	if (!is_private(dir, S_IFDIR))
		return false;
	fd = openat(dir, entry_name(&scratch, key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return is_private(fd, S_IFREG) &&
	       file_read_fd(fd, ENTRY_MAX_BYTES, &entry, &ignored) == 0 &&
	       parse_entry(arena, &entry, key, program);
}

/* Leaves room for one more. The drafts of killed writers count, and so go in their turn. */
static int evict(struct arena *arena, int dir, struct error *err)
{
	struct strings names;
	uint64_t *written;

	if (directory_list(arena, dir, ".", &names, err) < 0)
		return -1;
	if (names.count < FILTER_CACHE_ENTRIES)
		return 0;
	written = arena_array(arena, names.count, sizeof(*written));
	for (size_t i = 0; i < names.count; i++) {
		struct stat status;

		if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
			written[i] = nanoseconds(status.st_mtim);
	}
	for (size_t left = names.count; left >= FILTER_CACHE_ENTRIES; left--) {
		size_t oldest = 0;

		for (size_t i = 1; i < names.count; i++)
			oldest = written[i] < written[oldest] ? i : oldest;
		if (unlinkat(dir, names.items[oldest], 0) < 0 && errno != ENOENT)
			return fail_errno(err, "remove %s", names.items[oldest]);
		written[oldest] = UINT64_MAX;
	}
	return 0;
}

static int store(struct arena *arena, const char *directory, const char *name,
		 const struct text *entry, struct error *err)
{
	AUTO_CLOSE int dir = directory_open_or_make(directory, 0700, err);

	if (dir < 0)
		return -1;
	if (!is_private(dir, S_IFDIR))
		return fail(err, "%s is open to others", directory);
	if (entry->length > ENTRY_MAX_BYTES)
		return fail(err, "the profile is too large");
	if (evict(arena, dir, err) < 0)
		return -1;
	return file_replace(dir, name, entry->data, entry->length, 0600, err);
}

void filter_cache_write(const char *directory, const struct text *key, const char *library,
			const struct bpf_program *program)
{
	AUTO_FREE struct arena arena = {0};
	struct text entry = {.arena = &arena}, body = {.arena = &arena};
	struct header header = {
		.version = ENTRY_VERSION,
		.key_bytes = key->length,
		.program_bytes = program->length * sizeof(*program->code),
		.libseccomp = library_stamp(library ? library : ""),
	};
	struct error err;

	text_add_bytes(&body, program->code, header.program_bytes);
	text_add(&body, library ? library : "");
	header.checksum = checksum(&header, body.data, body.length);
	text_add_bytes(&entry, &header, sizeof(header));
	text_add_bytes(&entry, key->data, key->length);
	text_add_bytes(&entry, body.data, body.length);
	if (store(&arena, directory, entry_name(&arena, key), &entry, &err) < 0)
		log_debug("the seccomp filter is not cached: %s", err.text);
}
