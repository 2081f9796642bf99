/* What went wrong in a run, in plain words, and what its policy would have to open for it. */
#pragma once

#include "container/outcome.h"

struct diagnosis {
	struct arena *arena;
	struct strings sentences; /* raw text; the worst first */
	struct advice advice;
};

/* A run that learned has also met what its policy let through; for that, see suggest.h. */
struct diagnosis diagnosis_of(struct arena *arena, const struct outcome *run);

/* For a run without findings: what was seen of it, and what cannot be. */
struct strings diagnosis_absent(struct arena *arena, const struct outcome *run);

/* Adds what `policy` must change for that one call to pass its filter and do its work. */
void diagnosis_open_call(struct arena *arena, const struct policy *policy, const char *name,
			 struct advice *advice);
