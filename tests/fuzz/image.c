/* What is read of an image outside the tools' jail: its reference, its config and its accounts. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "image/manifest.h"
#include "image/reference.h"
#include "target.h"

#define DESCRIPTOR "{\"digest\":\"sha256:%s\"}"

static char top[] = "/tmp/fuzz-image.XXXXXX";
static struct strings written;

static void put(struct arena *arena, const char *name, const char *text, size_t size)
{
	const char *path = arena_printf(arena, "%s/%s", top, name);
	struct error err;
	int dir = directory_open_or_make(path_parent(arena, path), 0700, &err);

	if (dir < 0 || file_create(dir, path_name(path), text, size, 0600, &err) < 0)
		abort();
	close(dir);
	strings_add(arena, &written, path);
}

static const char *put_blob(struct arena *arena, const char *text, size_t size)
{
	const char *digits = sha256_hex(arena, text, size);

	put(arena, arena_printf(arena, "blobs/sha256/%s", digits), text, size);
	return digits;
}

static void try_config(struct arena *arena, int dir, const char *text, size_t size)
{
	const char *manifest =
		arena_printf(arena, "{\"config\":" DESCRIPTOR "}", put_blob(arena, text, size));
	const char *index = arena_printf(arena, "{\"manifests\":[" DESCRIPTOR "]}",
					 put_blob(arena, manifest, strlen(manifest)));
	struct image image = IMAGE_NONE;
	struct error err;
	bool has_zstd;

	put(arena, "index.json", index, strlen(index));
	if (manifest_read_image(arena, dir, &image, &has_zstd, &err) < 0)
		return;
	assert(!image.workdir || image.workdir[0] == '/');
	FOR_EACH(assignment, &image.env)
		assert(strchr(*assignment, '=') > *assignment);
}

/* The first line is the image's user, and the whole is both of its files of accounts. */
static void try_accounts(struct arena *arena, int dir, const char *text, size_t size)
{
	struct account account;
	struct error err;

	put(arena, "etc/passwd", text, size);
	put(arena, "etc/group", text, size);
	if (account_find(arena, dir, arena_copy(arena, text, strcspn(text, "\n")), &account,
			 &err) == 0)
		assert(account.uid != UINT32_MAX && account.gid != UINT32_MAX &&
		       account.home[0] == '/');
}

FUZZ_TARGET
{
	static int dir = -1;
	struct reference reference;

	if (dir < 0 && (!mkdtemp(top) || (dir = open(top, O_PATH | O_CLOEXEC)) < 0))
		abort();
	if (reference_parse(arena, text, &reference, err) == 0 &&
	    reference.kind == REFERENCE_STORED)
		assert(digest_has_digits(reference.name, DIGEST_LEAST_DIGITS));
	try_config(arena, dir, text, size);
	try_accounts(arena, dir, text, size);
	FOR_EACH(path, &written)
		unlink(*path);
	written = (struct strings){0};
}
