/*
 * What a stand-in and its guest program say to each other, on a stream socket:
 *
 *     stand-in                 guest program
 *        |  <-- HELLO              |
 *        |  order -->              |   when the runtime lets the process go
 *        |  <-- STARTED or FAILED  |   unsupervised, the program's exec closes the socket instead
 *        |  [<-- DENIED, TASKS]    |
 *        |  [<-- OFFSET]           |
 *        |  <-- ENDED              |
 *        |  <-- end of file        |
 *
 * A supervisor stays as the program's parent. If the stand-in hangs up, it kills the program.
 * The two sides are always of one build, but for a guest program that an older build left on the
 * stage: so HELLO has a version. The stand-in believes reports only about the workload itself.
 */
#pragma once

#include <stdint.h>

#define GUEST_NAME "redoubt-guest"
#define GUEST_CGROUPS "/sys/fs/cgroup/"
#define GUEST_PROTOCOL_VERSION 2

enum {
	ORDER_SUPERVISE = 1,
	ORDER_OWN_DESCENDANTS = 2, /* stay as long as any does, and on a hang-up kill them all */
	ORDER_TRACE = 4, /* the filter asks a tracer where it refuses, with the error as its data */
	ORDER_OWN_GROUP = 8, /* the program leads a process group */
};

struct order_limit {
	uint64_t type, soft, hard;
};

/*
 * After it come the limits, the offsets, the filter and the groups, and then strings: the working
 * directory, the program's file, its arguments and its environment.
 *
 * gVisor keeps an offset of its own for a file of the host's, and begins at 0. So each descriptor
 * below the channel has the host's offset here, as an int64_t, or -1 if it is no regular file.
 */
struct guest_order {
	uint64_t size; /* of all that follows */
	uint64_t bounding, effective, inheritable, permitted, ambient;
	uint32_t flags, uid, gid, umask;
	uint32_t limit_count, filter_length, group_count, argument_count, variable_count;
	uint32_t relayed_port; /* unless 0, no program runs: see relay.h */
};

enum report_kind {
	REPORT_HELLO,	/* value: the version */
	REPORT_STARTED, /* value: the program's pid */
	REPORT_FAILED,	/* value: an errno; detail: the step */
	REPORT_DENIED,	/* value: an errno; detail: the call's number */
	REPORT_TASKS,	/* value: a new peak of the container's; detail: their limit, or 0 */
	REPORT_ENDED,	/* value: the wait status; detail: the peak resident size in KiB */
	REPORT_OFFSET,	/* value: a descriptor; detail: the offset to which the program moved it */
};

enum guest_step {
	GUEST_STEP_SUPERVISE,
	GUEST_STEP_LIMITS,
	GUEST_STEP_CREDENTIALS,
	GUEST_STEP_DIRECTORY,
	GUEST_STEP_FILTER,
	GUEST_STEP_CONNECT,
	GUEST_STEP_EXECUTE,
	GUEST_STEPS,
};

struct guest_report {
	uint16_t kind;
	uint16_t is_last; /* with ENDED: no descendant is left to supervise */
	int32_t value;
	uint64_t detail;
};
