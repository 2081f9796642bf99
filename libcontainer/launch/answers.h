/* What the runtime does for each of the child's requests. Only this folder includes it. */
#pragma once

#include "launch/channel.h"
#include "launch/order.h"

/* A message from the child, while it is answered. */
struct exchange {
	const struct launch *launch;
	struct workload *workload;
	struct message message;
	int fd;
};

/* Does what a message that is in turn asks for. May take exchange->fd. */
int answer(struct exchange *exchange, struct error *err);

/* Lets the child go on, with `fd` unless that is -1. */
int answer_proceed(const struct workload *workload, int fd, struct error *err);

/* Hands a descriptor, with the text, to whoever listens at the path. */
int send_to_socket(const char *path, const char *text, int fd, struct error *err);
