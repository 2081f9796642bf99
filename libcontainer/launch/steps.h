/* The child's state, and its steps by the file that they are in. child.c has their order. */
#pragma once

#include "launch/channel.h"
#include "launch/order.h"
#include "rootfs/rootfs.h"

struct child {
	const struct launch *launch;
	const struct cgroup_entry *entry;
	int channel;
	bool indirect;
	pid_t host_pid; /* once the runtime has told it */
	struct rootfs rootfs;
	int terminal; /* our side of it, or -1 */
	struct strings env;
	const char *program;
};

typedef int child_step(struct child *child, struct error *err);

/* steps_container.c: what only the first process does. */
child_step set_up_namespaces, gather_rootfs, act_as_container_root, mount_rootfs, enter_network,
	furnish_rootfs, run_create_hooks, enter_rootfs, take_over_mounts, forbid_namespaces;

/* steps_process.c: what every process does. */
child_step report_birth, take_stdio, enter_cgroup, become_root, open_terminal, enter_remap,
	adopt_terminal, close_strays, enter_working_directory, drop_privilege;

/* Waits for PROCEED, on the channel or the gate. `fd` is as for channel_receive(). */
int child_await(struct child *child, int from, int *fd, struct error *err);
