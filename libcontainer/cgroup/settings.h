/* A list of writes to control files, as plain data. */
#pragma once

#include "cgroup/cgroup.h"

#define DEFAULT_CPU_PERIOD 100000 /* microseconds */

/* Engines send 0 for what they leave unset, so an absent value reads as 0 too. */
#define OR_ZERO(optional) ((optional).set ? (optional).value : 0)

enum {
	SETTING_OPTIONAL = 1, /* a kernel without the file needs no such write */
	SETTING_DEFAULT = 2,  /* what a new cgroup holds already */
	SETTING_NO_SWAP = 4,  /* a host without swap needs no such write */
};

struct setting {
	const char *file; /* CONTROLLER.PARAMETER */
	const char *value;
	unsigned flags;
	const char *other_file, *other_value; /* for a kernel that lacks `file` */
};

struct settings_list {
	struct arena *arena;
	LIST_OF(struct setting);
	bool policy_bans_swap; /* a ban that cannot be written is an error, and no mere warning */
	bool dropped_weight;   /* one was asked for, which an idle cgroup cannot have */
};

/* The result stays valid until the next addition. */
struct setting *setting_add(struct settings_list *list, const char *file, unsigned flags,
			    const char *value);

/* The same for a number. A negative one lifts the limit: it is written as `unlimited`. */
struct setting *setting_add_limit(struct settings_list *list, const char *file, int64_t limit,
				  const char *unlimited);
struct setting *setting_add_u64(struct settings_list *list, const char *file, uint64_t value);

/* The last value for that file, or NULL. */
const char *settings_value(const struct settings_list *list, const char *file);

/* Limits both the use and the reservation of huge pages, in files that end in `suffix`. */
void settings_add_hugepages(struct settings_list *list, const struct resources *resources,
			    const char *suffix);
