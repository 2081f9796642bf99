/* The front: the one process that talks to clients. It has a single thread and a single loop. */
#pragma once

#include "serve/api/clients.h"
#include "serve/common/languages.h"
#include "serve/common/templates.h"

struct front_plan {
	const struct service_config *config;
	const struct languages *languages;
	const struct templates *templates;
	int listener;
	int channel; /* to the master */
	int usher;

	/* What front_equip() adds. */
	struct clients clients;
	const char *certificate, *key;
};

/*
 * While the process is still root: reads the secrets, makes sure of enough descriptors, and loads
 * the libraries. Linked, they and all of GnuTLS would be mapped in the root side too, and slow each
 * of the forks that a job takes.
 */
int front_equip(struct arena *arena, struct front_plan *plan, struct error *err);

/* Serves until it is drained. The store is in the root directory: see root/jail.h. */
int front_run(struct arena *arena, struct front_plan *plan, struct error *err);
