/* What a user calls an image. image/image.h lists the spellings. */
#pragma once

#include "base/text.h"

#define DIGEST_PREFIX "sha256:"
#define DIGEST_DIGITS 64
#define DIGEST_LEAST_DIGITS 12

enum reference_kind {
	REFERENCE_STORED,   /* by its digest */
	REFERENCE_REGISTRY, /* docker:// */
	REFERENCE_LOCAL,    /* a layout or an archive */
};

struct reference {
	enum reference_kind kind;
	const char *name; /* one spelling for all that mean the same; a digest's bare digits */

	const char *registry; /* HOST[:PORT] */
	bool is_loopback;

	const char *path;      /* absolute; it may not exist */
	const char *transport; /* skopeo's; NULL where the reference gave none */
	const char *selector;  /* which of several images: "" or ":TAG" */
};

int reference_parse(struct arena *arena, const char *text, struct reference *reference,
		    struct error *err);

struct local_source {
	struct strings transports; /* those to try */
	const char *stamp;	   /* changes whenever the source does; NULL for a pipe */
};

/* Looks at the path of a local reference. The error for one that is missing is ENOENT. */
int reference_examine(struct arena *arena, const struct reference *reference,
		      struct local_source *source, struct error *err);

/* Whether the text is that many digits of a digest, or more. */
bool digest_has_digits(const char *text, size_t least);
