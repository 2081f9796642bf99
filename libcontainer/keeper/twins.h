/*
 * A file that an engine binds unasked, such as /etc/hosts, is capped: what the container writes
 * goes to a copy in scratch space. Under runc there is one file. So the keeper carries each side's
 * changes to the other, but never more than TWIN_MOST_BYTES to the engine's disk.
 */
#pragma once

#include "base/text.h"
#include "spec/spec.h"

#define TWIN_MOST_BYTES 65536

struct twin {
	int source; /* the engine's file */
	int copy;   /* the container's, for reading only, since a writer would make the copy at once
		     */
	bool is_report;
	char *agreed; /* what both last held, on the heap */
	size_t agreed_length;
};

/* For a mount with TEND_TWIN or TEND_REPORT. 0 where it has no copy, or its source is shut to us.
 */
int twin_open(const struct mount *mount, int root, struct twin *twin, struct error *err);

/* What cannot be read or written now is tried again at the next call. */
void twin_reconcile(struct twin *twin);

void twin_close(struct twin *twin);

/*
 * What a file that held `agreed` holds after both sides' changes. What one side only added at the
 * end comes after the other's text. If both rewrote it, the engine's text stands.
 */
struct text twin_merge(struct arena *arena, const struct text *agreed, const struct text *source,
		       const struct text *copy);
