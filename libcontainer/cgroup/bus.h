/* Calls to a systemd manager, through libsystemd, which is loaded at the first of them. */
#pragma once

#include "cgroup/unit.h"

struct bus {
	struct sd_bus *connection;
	const char *job; /* the one that is awaited */
	char result[32]; /* how it ended; "" until then */
};

/* To the caller's own manager, or to the system's. */
int bus_open(struct bus *bus, bool user, struct error *err);
void bus_close(struct bus *bus);

#define AUTO_BUS __attribute__((cleanup(bus_close)))

/* A property of the manager that is a string. */
const char *bus_manager_property(struct arena *arena, struct bus *bus, const char *name,
				 struct error *err);

/* The same of a scope: "" where there is no such unit. */
const char *bus_scope_property(struct arena *arena, struct bus *bus, const char *unit,
			       const char *name, struct error *err);

/* Returns once the unit runs. The error is EEXIST when its name is taken. */
int bus_start_unit(struct bus *bus, const char *name, const struct unit_properties *properties,
		   struct error *err);

/* Returns once the unit has stopped and, even if it had failed, is forgotten. */
int bus_stop_unit(struct bus *bus, const char *name, struct error *err);

int bus_set_properties(struct bus *bus, const char *name, const struct unit_properties *properties,
		       struct error *err);
int bus_attach_process(struct bus *bus, const char *name, pid_t pid, struct error *err);
