/*
 * Which devices a container may use. The config's rules, in order, and then those that every
 * container gets, are reduced to one default and its exceptions: the form that v1, a BPF program
 * and systemd can all enforce alike.
 */
#pragma once

#include "cgroup/bpf.h"
#include "cgroup/cgroup.h"

#define DEVICE_ANY (-1)

struct device_exception {
	int type; /* 'c' or 'b' */
	int64_t major, minor;
	unsigned access; /* BPF_DEVCG_ACC_* */
	bool standard;	 /* not from the config */
};

struct device_filter {
	bool allow_by_default;
	LIST_OF(struct device_exception);
};

/* Fails for a rule that takes back only some of the devices of an earlier wildcard. */
int device_filter_plan(struct arena *arena, const struct device_rules *rules,
		       struct device_filter *filter, struct error *err);

/* Letters of "rwm". */
const char *device_access_text(struct arena *arena, unsigned access);

struct bpf_code device_filter_compile(struct arena *arena, const struct device_filter *filter);

/* Without privilege this does nothing: such a container has only its user's access to devices. */
int device_filter_apply(struct arena *arena, const struct cgroup *cgroup,
			const struct device_filter *filter, struct error *err);
