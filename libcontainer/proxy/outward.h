/* A call from the container: a request of HTTP or SOCKS5, and then the bytes that follow it. */
#pragma once

#include "proxy/switchboard.h"

void outward_handle(struct proxy_call *call);

/* Tells a client that there is no room for its call, without waiting. */
void outward_turn_away(int caller);
