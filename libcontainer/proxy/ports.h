/* A container's ports that are published on the host's 127.0.0.1. */
#pragma once

#include "json/schema.h"

#define PUBLISHED_PORTS_MAX 64

struct published_port {
	uint16_t host_port; /* 0 for any that is free, until ports_listen() */
	uint16_t port;
	int listener; /* -1 until ports_listen() */
};

struct published_ports {
	LIST_OF(struct published_port);
};

/* A list of "HOSTPORT:PORT". */
extern const struct json_type published_ports_type;

/* Parses "[HOSTPORT:]PORT", where HOSTPORT is PORT unless it is given, and adds it. */
int ports_add(struct arena *arena, struct published_ports *ports, const char *text,
	      struct error *err);

/*
 * Opens the listeners that are not open yet, non-blocking. A connection waits there until a proxy
 * takes it, so a process that keeps them can poll them while there is none. After a failure, such
 * as EADDRINUSE, call ports_close().
 */
int ports_listen(struct published_ports *ports, struct error *err);

void ports_close(struct published_ports *ports);
