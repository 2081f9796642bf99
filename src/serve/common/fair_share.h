/* How clients share a number of places, such as the queue's or the connections. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Whether a client that holds `own` of the `taken` places may have one more. It may hold three
 * for each that stays free, and any free place may be its first. So one client alone gets three
 * quarters, whoever comes later still finds room, and busy clients end up with equal parts.
 */
static inline bool fair_share_allows(size_t own, size_t taken, size_t places)
{
	return taken < places && (own == 0 || own + 1 <= 3 * (places - taken - 1));
}
