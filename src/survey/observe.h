/* What a running container shows of itself: its name, its processes, its writes and its volumes. */
#pragma once

#include "container/container.h"
#include "layer/writes.h"
#include "survey/finding.h"
#include "survey/running.h"

/* The same for each container. Nothing is changed through it. */
struct subject {
	struct runtime *runtime;
	const struct running *running;
	const struct policy *current; /* its policy, where its runtime is redoubt; else NULL */
};

/* Gives the finding the names that the engine's users know. */
void observe_names(struct arena *arena, const struct subject *subject, const struct spec *spec,
		   struct finding *finding);

void observe_processes(struct arena *arena, const struct subject *subject, struct finding *finding);

/* Whether its first process runs a 32-bit program, which a policy's filter would kill. */
bool observe_32bit(struct arena *arena, const struct subject *subject);

/* The error says why the writes cannot be seen. */
int observe_writes(struct arena *arena, const struct subject *subject, struct writes *writes,
		   struct error *err);

/* Adds an obstacle for each bind that a remap would refuse, and a note for each that it leaves
 * unshifted. */
void observe_volumes(struct arena *arena, const struct subject *subject, struct misfit *misfit,
		     struct strings *notes);
