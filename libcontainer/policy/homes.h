/* Where people have their homes. A service's home is its data, and is left out. */
#pragma once

#include "base/host.h"
#include "spec/process.h"

/* Adds those of /etc/passwd. A path may be unclean. */
int homes_of_local_users(struct arena *arena, struct strings *homes, struct error *err);

/*
 * Adds what the links in /home hold, a rootless caller's $HOME, and the homes of `owners`. The
 * host's getent(1) is asked for those, and only where users come from a directory such as LDAP.
 */
int homes_of_others(struct arena *arena, const struct host *host, const struct ids *owners,
		    struct strings *homes, struct error *err);
