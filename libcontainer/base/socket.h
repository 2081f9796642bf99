/* UNIX sockets, and descriptors sent over them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A socket of `type`, connected or bound to `path`, which may be longer than sun_path. */
int socket_connect(const char *path, int type, struct error *err);
int socket_bind(const char *path, int type, struct error *err);

/* Sends all of the data, with `fd` unless that is -1. No SIGPIPE. Fails with -1 and errno. */
int socket_send(int socket, const void *data, size_t size, int fd);

/*
 * Receives one message and returns its size, 0 at the end, or -1 with errno (EMSGSIZE when it
 * did not fit). *fd is the descriptor that came with it, or -1.
 */
ssize_t socket_receive(int socket, void *data, size_t size, int *fd);
