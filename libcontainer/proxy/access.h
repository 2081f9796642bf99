/* Where a container may connect. */
#pragma once

#include "policy/host_rules.h"

/*
 * For the administrator's own container, both lists are the same. For a client of the service,
 * `allowed` is the client's, which host_rules_within() has checked, and `trusted` is the policy's.
 */
struct host_access {
	struct host_rules allowed; /* the names and addresses that the container may ask for */
	struct host_rules trusted; /* only this one opens a private address, or the host's own */
};

extern const struct json_type host_access_type;

/*
 * Whether an allowed target may be reached at this address. `is_own` says that the address is this
 * host's: that takes an entry for the address alone, or for a private range.
 */
bool access_permits_address(const struct host_access *access, const struct address *address,
			    uint16_t port, bool is_own);
