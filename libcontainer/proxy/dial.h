/* Connecting an outward call: the one place where names are looked up and hosts are reached. */
#pragma once

#include "proxy/switchboard.h"

/* Once, before any thread: names come from /etc/hosts and DNS alone, without search domains. */
void dial_prepare_resolver(void);

/*
 * Checks the target against the list, looks a name up once, and gives the call a connection to the
 * first of its permitted addresses that answers. A refusal is EPERM, and goes into the ledger.
 */
int dial_target(struct proxy_call *call, const struct host_rule *target, struct error *err);
