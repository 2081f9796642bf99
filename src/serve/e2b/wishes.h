/* What a client of E2B's control API asks for, read from JSON. What we cannot honour is an error.
 */
#pragma once

#include "serve/core/lifecycle.h"
#include "json/schema.h"

/* In seconds there. It may be absent, and 0 is as soon as can be. */
uint64_t wishes_timeout_ms(struct optional_u32 timeout);

/* The body of a create, and that of a change to the network, which gives only the hosts. */
int wishes_read_sandbox(struct arena *arena, const struct text *body, struct wish *wish,
			struct error *err);
int wishes_read_network(struct arena *arena, const struct text *body, struct wish *wish,
			struct error *err);
