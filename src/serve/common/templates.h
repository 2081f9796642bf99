/* The templates on offer: what a workspace is made from, and the most that a client can get. */
#pragma once

#include "sandbox/job.h"
#include "serve/common/config.h"

#define TEMPLATE_DEFAULT "base"

/* The user that the host's view has, and that is the default everywhere. */
#define TEMPLATE_USER "user"
#define TEMPLATE_USER_HOME "/home/user"

struct template
{
	const char *name;
	const char *image, *rootfs; /* with neither, it is a view of the host's /usr */
	struct policy policy;	    /* its allowed hosts are the most that a client may ask for */
	struct job_limits limits;   /* the policy's, with the template's own on top */
	const char *user;	    /* who runs a command for which the client names nobody */
	struct pairs env;
	bool public_ports; /* they can be reached without the workspace's token */
};

struct templates {
	LIST_OF(struct template);
};

/*
 * The built-in ones, and those of --templates or else of /etc/redoubt/templates.json, which replace
 * any of the same name. There are none where the quota of workspaces is 0.
 */
int templates_load(struct arena *arena, const struct service_config *config,
		   struct templates *templates, struct error *err);

/* NULL when there is none of that name. */
const struct template *templates_find(const struct templates *templates, const char *name);

/* In one list of variables. Root merges such lists, in a time that grows with their square. */
#define ENVIRONMENT_MAX 1024

/* Refuses more than those, and a name that no program could be given as a variable's. */
int environment_check(const struct pairs *env, struct error *err);
