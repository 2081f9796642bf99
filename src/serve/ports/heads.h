/* The heads of a request that is passed on to a workspace's server, and of that server's answer. */
#pragma once

#include "json/schema.h"

struct request_head {
	const char *method, *target;
	struct pairs headers;
};

/*
 * Adds the head that the server gets. Its body is chunked, or has a length, as the client's was.
 * Unless it asks for an upgrade, it says that the connection ends with the answer.
 */
int request_head_write(const struct request_head *head, struct text *out, struct error *err);

struct answer_head {
	struct pairs headers; /* those for the client */
	struct optional_u64 length;
	bool chunked; /* then it has no length */
};

/* Parses a whole head. The error is EPROTO where it leaves the body's end in doubt. */
int answer_head_parse(struct arena *arena, const char *data, size_t size, struct answer_head *head,
		      struct error *err);
