/* A process's seccomp filter: found in the cache or compiled on the host, loaded in the child. */
#pragma once

#include "confine/confine.h"
#include "confine/filter_program.h"

struct filter {
	struct bpf_program plain;  /* with its marks; empty for no filter */
	struct bpf_program loaded; /* `plain`, or its twin that asks the listener */
	unsigned flags;		   /* SECCOMP_FILTER_FLAG_* */
	enum listening listening;  /* by us, and not by the config's agent */
	bool only_counts;	   /* so it can do without the listener */
	const char *cache;	   /* set while `plain` is still to be saved there, under `key` */
	struct text key;
};

/* Changes nothing on the host. */
int filter_prepare(struct arena *arena, const struct host *host,
		   const struct confine_request *request, struct filter *filter, struct error *err);

/* Puts a program that had to be compiled into the cache. */
void filter_save(const struct filter *filter);

int filter_load(const struct filter *filter, struct filter_listeners *listeners, struct error *err);

/* For `features`: the names in filter_flag_names that every supported kernel takes. */
struct strings filter_supported_flags(struct arena *arena);

/* Such as "2.5.4"; NULL when libseccomp cannot be loaded. */
const char *filter_library_version(struct arena *arena);
