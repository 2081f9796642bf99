/* The proxy's TCP sockets. All are non-blocking. Functions here fail with -1 and errno. */
#pragma once

#include "base/address.h"
#include "base/text.h"

/* Listens on 127.0.0.1. A *port of 0 is replaced by the one that the kernel chose. */
int tcp_listen(uint16_t *port, int backlog);

/* Fails with ETIMEDOUT at the deadline. */
int tcp_connect(const struct address *address, uint16_t port, uint64_t deadline);

/* Has the kernel send at once, and notice a peer that has gone without a word. */
void tcp_keep_lively(int socket);

/* Fixes the kernel's buffers at 384 KiB in all, where it would let them grow to megabytes. */
void tcp_cap_buffers(int socket);

/* Makes close() reset the connection, so that the peer does not take what it got for all. */
void tcp_abort_on_close(int socket);

/* Adds what has come, until `bytes` holds `limit`. Returns as recv(); a full buffer is EMSGSIZE. */
ssize_t tcp_receive(int socket, struct text *bytes, size_t limit);
