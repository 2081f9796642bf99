/* How the keeper answers the calls that a container's filters refer to it. */
#pragma once

#include "keeper/attempts.h"
#include "keeper/charge.h"
#include "keeper/tally.h"

struct hearing {
	struct bpf_program rules; /* empty where no listener is going to come */
	bool reports_denials;
	bool learns;
	int proc;		  /* a procfs of our own pid namespace, or -1 */
	struct set_id *set_id;	  /* or NULL */
	struct attempts attempts; /* noted once it has a root */
	uint64_t forgiven;	  /* CPU time that the ration does not count */
};

/* `attempts_file` is -1 unless the policy learns. Nothing of `charge` is kept. */
struct hearing hearing_begin(struct arena *arena, const struct charge *charge, int attempts_file);

/*
 * Before the workload runs, with the container's root, which stays the caller's. Later its mounts
 * prove nothing: `root` is then -1, and they all count as in reach of the host's users.
 */
int hearing_survey(struct hearing *hearing, const struct charge *charge, int root,
		   struct error *err);

/* What the keeper must keep for that. With any, it needs its access to files too. */
uint64_t hearing_capabilities(const struct hearing *hearing);

/*
 * Answers one call, and records a denial in the tally and, unless that is NULL, in `apart`. Returns
 * whether more can come. A listener that is given up makes the kernel fail its calls with ENOSYS.
 */
bool hearing_answer(struct hearing *hearing, int listener, struct tally *tally,
		    struct denials *apart);

/* The CPU time that counts against the keeper's ration so far. */
uint64_t hearing_cpu_time(const struct hearing *hearing);

/* Lets go of the container's mounts. */
void hearing_end(struct hearing *hearing);
