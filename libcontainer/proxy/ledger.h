/*
 * What a proxy tells other processes, through a file in its directory that outlasts it: the hosts
 * that it refused, and when it was last used. Moments are those of clock_now().
 */
#pragma once

#include "base/list.h"

/* It remembers this many hosts, and forgets first the one that it refused longest ago. */
#define LEDGER_HOSTS 64

struct proxy_report {
	bool running;
	bool in_use;	    /* a connection is open, in either direction */
	uint64_t last_used; /* when the last one closed; 0 if none has */

	/* Each once, spelled as --allow-host takes it; with a port where only the port was wrong.
	 */
	struct strings denied_hosts;
};

/* With the hosts refused at `since` or later. All zeroes where there never was a proxy. */
int ledger_read(struct arena *arena, int dir, uint64_t since, struct proxy_report *report,
		struct error *err);

/* The rest is the proxy's side, for one thread at a time. */
struct ledger;

/*
 * Maps the file, and makes it if need be. A proxy counts as running while any process has it
 * mapped so, and until then a second call fails with EALREADY.
 */
struct ledger *ledger_claim(int dir, struct error *err);
void ledger_unmap(struct ledger **ledger);

void ledger_note_denial(struct ledger *ledger, const char *host);
void ledger_note_opening(struct ledger *ledger);
void ledger_note_closing(struct ledger *ledger);
