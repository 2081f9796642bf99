/* Passes a container's readiness on to the service manager that started us (sd_notify). */
#pragma once

#include "container/container.h"

/* What the container's NOTIFY_SOCKET is set to. */
#define CONTAINER_NOTIFY_SOCKET "/run/notify/notify.sock"

/* Whether our caller has given us a NOTIFY_SOCKET. */
bool notify_is_wanted(void);

/* Binds the socket that the container sends to. *fd stays -1 where it was created without one. */
int notify_listen(const struct container *container, int *fd, struct error *err);

/* Reads one message. If it says READY=, tells the manager so, naming `main_pid`, and returns 1. */
int notify_pass_on(int fd, pid_t main_pid, struct error *err);

/* The same until the container is ready or has ended. */
int notify_await(int fd, const struct container *container, struct error *err);
