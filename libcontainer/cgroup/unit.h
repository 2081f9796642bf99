/* A container as a systemd unit: its name, its place and its properties, all as plain data. */
#pragma once

#include "cgroup/devices.h"
#include "cgroup/settings.h"

struct unit_property {
	const char *name;
	const char *type;     /* its D-Bus signature, which says what member has the value */
	int64_t number;	      /* b, y, n, q, i, u, x, t; and au, which has one element */
	const char *text;     /* s; and ay, with `number` bytes */
	struct strings texts; /* as; and a(ss), in twos */
};

struct unit_properties {
	struct arena *arena;
	LIST_OF(struct unit_property);
};

/* Reads a cgroupsPath of the form "SLICE:PREFIX:NAME", or NULL. `unit->user` must be set. */
int unit_from_path(struct arena *arena, const char *cgroups_path, const char *id,
		   struct systemd_unit *unit, struct error *err);

/* Its cgroup, below that of its manager: "/a.slice/a-b.slice/c.scope". */
const char *unit_cgroup(struct arena *arena, const struct systemd_unit *unit);

void unit_add_number(struct unit_properties *list, const char *name, const char *type,
		     int64_t number);
void unit_add_text(struct unit_properties *list, const char *name, const char *text);

/* Those of "org.systemd.property.NAME", whose values are written as for gdbus. */
int unit_add_annotations(struct unit_properties *list, const struct pairs *annotations,
			 struct error *err);

/* What the host is like, where that decides a property. */
struct unit_abilities {
	bool idle_weight; /* systemd 252 takes a CPUWeight of 0 for cpu.idle */
	bool bfq;
};

/* systemd rewrites the control files that it knows at every reload, so it must know the limits. */
int unit_add_limits(struct unit_properties *list, const struct settings_list *settings,
		    const struct unit_abilities *abilities, struct error *err);

/* For a host without v2. Elsewhere our own BPF program, which systemd leaves alone, does this. */
int unit_add_devices(struct unit_properties *list, const struct device_filter *filter,
		     struct error *err);

/* The least quota from `quota` up that is a whole percentage of a CPU, as systemd stores it. */
int64_t unit_round_quota(int64_t quota, uint64_t period);
