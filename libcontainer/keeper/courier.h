/*
 * A program opens /dev/stderr anew by its path, so it must have the right to what is behind it.
 * Where that is a file of the host's, runc gives the file to the container's user. We leave it its
 * owner, and put a pipe in between. For a process that the caller does not attend, a courier copies
 * between the two until the pipe is closed.
 */
#pragma once

#include "cgroup/cgroup.h"

/* The descriptors for the process: the caller's own, or pipes to its courier. */
struct courier {
	int stdio[3];
};

#define COURIER_NONE ((struct courier){{0, 1, 2}})

/* Call it once the process has its descriptors. The courier goes on. */
void courier_close(struct courier *courier);

#define AUTO_COURIER __attribute__((cleanup(courier_close)))

/*
 * For a process of another user's. Returns 1 where one of our three needed a courier, else 0.
 * `every_file` is for another kernel, which would not share a file's offset with its other users.
 */
int courier_hire(int dir, const struct cgroup *cgroup, bool every_file, struct courier *courier,
		 struct error *err);

/* Once the container's processes have ended: gives its couriers a moment to deliver the rest. */
void courier_await_all(int dir);
