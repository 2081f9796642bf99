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

/* Of a container's last run, and then what only its runs before a restart have met. */
struct diagnosis diagnosis_of_runs(struct arena *arena, const struct outcomes *runs);

/* What to say of a run without findings. */
const char *diagnosis_absent(const struct outcome *run);

/* What the policy may have kept a run from doing, without a trace. */
struct strings diagnosis_unseen(struct arena *arena, const struct outcome *run);

/* Adds what `policy` must change for that one call to pass its filter and do its work. */
void diagnosis_open_call(struct arena *arena, const struct policy *policy, const char *name,
			 struct advice *advice);
