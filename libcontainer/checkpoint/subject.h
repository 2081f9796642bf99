/* What a checkpoint or a restore is of, and what the caller asks for. */
#pragma once

#include "cgroup/cgroup.h"
#include "ids/maps.h"
#include "policy/policy.h"

/* runc's flags, which man/redoubt-checkpoint.8 and man/redoubt-restore.8 describe. */
struct checkpoint_options {
	const char *image_path, *work_path; /* absolute */
	const char *parent_path;	    /* relative to the image; or NULL */
	const char *page_server;	    /* ADDRESS:PORT, or NULL */
	const char *cgroups_mode;	    /* or NULL */
	const char *lsm_profile, *lsm_mount_context;
	struct strings empty_namespaces;
	const int *status_fd; /* or NULL */
	bool leave_running, pre_dump, lazy_pages, auto_dedup;
	bool tcp_established, tcp_skip_in_flight, link_remap, ext_unix_sk, shell_job, file_locks;
};

/* A container: a running one, or one that was built for a restore. */
struct subject {
	struct arena *arena;
	struct host *host;
	const struct spec *spec; /* hardened */
	const struct policy *policy;
	const struct hardening *hardening;
	const struct cgroup *cgroup;
	struct id_maps maps; /* empty without a user namespace */
	pid_t pid;	     /* of its first process */
	int pidfd;
	int root; /* its "/" */
};
