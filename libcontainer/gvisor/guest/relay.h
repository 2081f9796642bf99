/* A way in for the host, which cannot reach the loopback of gVisor's own network stack. */
#pragma once

#include <stdint.h>

/* Returns a socket that is connected to that port of 127.0.0.1 or ::1. */
long relay_dial(uint16_t port);

/* Passes bytes between two sockets until both ways have ended, or the peer of `one` has gone. */
_Noreturn void relay_bytes(int one, int other);
