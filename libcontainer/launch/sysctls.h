/* Sysctls of the container's namespaces, written through our own procfs. */
#pragma once

#include "ids/user_namespace.h"

/* The config's. Under a `remap` they are written as the host's root, so group ids are shifted. */
int sysctls_apply(const struct pairs *sysctls, const struct id_maps *remap, int proc,
		  struct error *err);

/* Inside a user namespace, with all its capabilities: lets nobody in it make any namespace. */
int sysctls_forbid_namespaces(int proc, bool every_kind, struct error *err);
