/*
 * The store of images. A reference goes in, and a root directory comes out, with what the image
 * says about how to run in it. A reference is one of
 *
 *     docker://HOST/NAME[:TAG|@DIGEST]    a registry's
 *     oci:DIRECTORY[:TAG]                 an OCI layout
 *     oci-archive:FILE[:TAG]              the same as a tar file
 *     docker-archive:FILE[:NAME:TAG]      what `docker save` writes
 *     PATH[:TAG]                          any of the last three
 *     sha256:HEX                          one that is stored; 12 digits will do
 *
 * An image stays in the store while it is held or pinned. Any other may be evicted to make room.
 * Any number of processes may call at once. Each must be single-threaded.
 */
#pragma once

#include <time.h>

#include "base/host.h"
#include "image/account.h"

/* The code of the error for a digest or a name that the store lacks. */
#define IMAGE_UNKNOWN EIDRM

struct image {
	const char *digest; /* "sha256:HEX", of its manifest; as a reference, it fetches nothing */

	/*
	 * Never write to it. In root's store the files have the image's own owners, unshifted. In
	 * another user's they are all that user's. No one else can reach them.
	 */
	const char *rootfs;

	struct strings env;	/* NAME=VALUE */
	const char *workdir;	/* absolute, or NULL; it may be missing from the image */
	const char *user;	/* as the image spells it, or NULL */
	struct account account; /* that user's, or root's */
	uint64_t bytes;		/* on disk */

	int hold; /* close-on-exec; the image is held until every copy of it is closed */
};

#define IMAGE_NONE ((struct image){.hold = -1})

/* Closes the hold. */
void image_close(struct image *image);

#define AUTO_IMAGE __attribute__((cleanup(image_close)))

enum image_fetching {
	IMAGE_FETCH_MISSING, /* a registry is asked only about a name that the store lacks */
	IMAGE_FETCH_NEWER,   /* it is asked whether the name has moved */
	IMAGE_FETCH_NEVER,   /* the error is IMAGE_UNKNOWN where it would have to fetch */
};

struct image_request {
	const char *reference; /* a relative path starts at the working directory */
	enum image_fetching fetching;
	bool shows_progress; /* on stderr, and only if that is a terminal */
};

/*
 * Finds the image, or fetches and unpacks it, which can take minutes. A file or a layout is read
 * again when it has changed. All memory is in the host's arena.
 */
int image_open(struct host *host, const struct image_request *request, struct image *image,
	       struct error *err);

/*
 * Keeps a held image, also across reboots, for as long as there is a file or a directory at the
 * absolute path `holder`. That must be there by the time the hold is closed.
 */
int image_pin(const struct image *image, const char *holder, struct error *err);

/* Tidies up after a holder. It need not exist any more, nor need the pin or the image. */
void image_unpin(struct host *host, const char *digest, const char *holder);

struct image_summary {
	const char *digest;
	struct strings references; /* those that lead to it */
	struct strings holders;	   /* the paths that pin it */
	bool is_held;
	uint64_t bytes;
	time_t last_used;
};

struct image_summaries {
	LIST_OF(struct image_summary);
};

/* The most recently used comes first. */
int image_list(struct host *host, struct image_summaries *images, struct error *err);

/*
 * Forgets a reference, and removes its image unless another leads there. A digest removes the
 * image with all its references. The error for one that is held or pinned is EBUSY.
 */
int image_remove(struct host *host, const char *reference, struct error *err);
