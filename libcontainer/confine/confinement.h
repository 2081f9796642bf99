/* What confine_plan() works out for the child. For this folder alone. */
#pragma once

#include <sys/resource.h>

#include "confine/confine.h"
#include "confine/credentials.h"
#include "confine/filter.h"

struct confinement {
	struct confine_request request;
	struct credentials credentials;
	struct filter filter;
	struct rlimit open_files;     /* the caller's, before the runtime raised it for itself */
	const char *apparmor_command; /* NULL leaves the profile as it is */
	bool loads_apparmor_profile;
	const char *keyring_name;
};
