/* A body of the type multipart/form-data (RFC 7578), read part by part in a fixed buffer. */
#pragma once

#include "serve/e2b/source.h"

#define MULTIPART_BUFFER_BYTES 32768 /* which a part's headers must fit into */

struct multipart {
	struct source source;
	char delimiter[80]; /* CRLF, "--" and the boundary */
	size_t start, end;  /* of what is in the buffer, and not taken yet */
	bool in_contents;
	char buffer[MULTIPART_BUFFER_BYTES];
};

/* Each is NULL where the part has none. */
struct multipart_names {
	const char *field, *file;
};

/* `type` is the request's Content-Type. */
int multipart_open(struct multipart *body, struct source source, const char *type,
		   struct error *err);

/* Passes over the rest of a part. Returns 1 with the next one's names, or 0 after the last. */
int multipart_next(struct multipart *body, struct arena *arena, struct multipart_names *names,
		   struct error *err);

/* The contents of the part. A body that ends within it is an error. */
struct source multipart_contents(struct multipart *body);
