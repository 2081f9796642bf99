/*
 * What one client's calls of tools share. A call keeps its request and its result in memory until
 * the client has read that, so the calls of a client have a budget together.
 */
#pragma once

#include "serve/fibers/fiber.h"

struct allowance {
	struct allowance *next;
	const char *client;
	struct fiber_lock turn; /* at making or ending its own workspace */
	size_t held;
};

/* It is made on first use, and stays: clients are few. */
struct allowance *allowance_of(const char *client);

/* Adds `size` to what one call has been charged. The error is EBUSY while the allowance's budget is
 * spent. */
int allowance_charge(struct allowance *allowance, size_t *charge, size_t size, struct error *err);
void allowance_refund(struct allowance *allowance, size_t *charge);
