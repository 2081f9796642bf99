/*
 * A stored job as JSON, a piece at a time, so that an answer of any size takes a few kilobytes of
 * memory however slowly it is read.
 */
#pragma once

#include "serve/store/job_store.h"

/* Plain data, which needs no release. */
struct rendering {
	struct job_store *store;
	struct stored_job job;
	int step;
	uint32_t part;
	int64_t cursor;
	bool binary;  /* the part is not UTF-8 */
	char rest[2]; /* what the last piece left of a base64 group */
	size_t rest_size;
};

struct rendering render_begin(struct job_store *store, const struct stored_job *job);

/* Adds the next piece. Returns 1, 0 when that was the last, or -1 when the job has gone. */
int render_next(struct rendering *rendering, struct text *out);
