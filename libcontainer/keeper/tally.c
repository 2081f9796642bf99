#include "keeper/tally.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

#define TALLY_FILE "keeper.tally"

_Static_assert(sizeof(struct tally) == 6304, "another layout needs another TALLY_VERSION");

struct tally *tally_make(int dir, const struct tally *first, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	struct tally *tally;

	/* Written out, since a store to a hole on a full disk would be SIGBUS. */
	if (file_replace(dir, TALLY_FILE, first, sizeof(*first), 0600, err) < 0)
		return NULL;
	fd = openat(dir, TALLY_FILE, O_RDWR | O_CLOEXEC);
	tally = fd < 0 ? MAP_FAILED
		       : mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tally != MAP_FAILED)
		return tally;
	error_set_errno(err, "map " TALLY_FILE);
	return NULL;
}

void tally_unmap(struct tally **tally)
{
	if (*tally)
		munmap(*tally, sizeof(**tally));
	*tally = NULL;
}

int tally_read(int dir, struct tally *tally, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, TALLY_FILE, O_RDONLY | O_CLOEXEC);
	struct tally stored = {0};
	ssize_t size = fd < 0 ? -1 : read(fd, &stored, sizeof(stored));

	if (size < 0)
		return fd < 0 && errno == ENOENT ? 0 : fail_errno(err, "read " TALLY_FILE);
	if (size != sizeof(stored) || stored.version != TALLY_VERSION ||
	    stored.denials.count > DENIALS_MAX)
		return fail_code(err, EBADMSG,
				 TALLY_FILE " is damaged, or from a later release of redoubt");
	*tally = stored;
	return 1;
}
