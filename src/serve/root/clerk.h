/*
 * A clerk: a root process that does one request of the front's about a workspace, and ends. It
 * trusts the front with nothing that the templates do not allow. It opens no path that a
 * client names, and stores a label without reading it.
 */
#pragma once

#include "serve/common/parcel.h"
#include "serve/common/templates.h"

struct clerk_plan {
	const struct service_config *config;
	const struct templates *templates;
	const char *state; /* absolute */
	const char *audit_log;
};

/* Speaks common/parcel.h on the socket. */
void clerk_run(const struct clerk_plan *plan, int socket);

/* Ends the processes of all the service's workspaces, and writes their files to disk. */
int clerk_put_all_away(const struct clerk_plan *plan, struct error *err);
