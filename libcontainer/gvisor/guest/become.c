#include "gvisor/guest/become.h"

#include <linux/capability.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <signal.h>

#include "gvisor/guest/calls.h"
#include "gvisor/guest/limits.h"
#include "gvisor/guest/relay.h"

enum { CAPABILITY_BITS = 64, EXEC_FAILED = 255 };

/* gVisor lets no process set some of them, and starts each with the container's. */
static long set_limits(const struct workload_order *order)
{
	for (uint32_t i = 0; i < order->head.limit_count; i++) {
		const struct order_limit *limit = &order->limits[i];
		uint64_t now[2] = {0, 0};
		long result = CALL(SYS_prlimit64, 0, limit->type, NULL, now);

		if (result == 0 && (now[0] != limit->soft || now[1] != limit->hard))
			result = CALL(SYS_prlimit64, 0, limit->type, &limit->soft, NULL);
		if (result < 0)
			return result;
	}
	CALL(SYS_umask, order->head.umask);

	/* Tasks count for the user who forked them, so this one and its supervisor count for root.
	 */
	return limits_bind(!order->head.uid ? 0 : order->head.flags & ORDER_SUPERVISE ? 2 : 1);
}

/* gVisor withholds CAP_NET_RAW, so no set gets more than we were given. */
static long set_capabilities(const struct guest_order *head)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	long result = CALL(SYS_capget, &header, sets);

	for (int half = 0; result == 0 && half < _LINUX_CAPABILITY_U32S_3; half++) {
		uint32_t given = sets[half].permitted; /* NOLINT(*uninitialized*) */

		sets[half].effective = (uint32_t)(head->effective >> 32 * half) & given;
		sets[half].permitted = (uint32_t)(head->permitted >> 32 * half) & given;
		sets[half].inheritable = (uint32_t)(head->inheritable >> 32 * half) & given;
	}
	return result < 0 ? result : CALL(SYS_capset, &header, sets);
}

/* In the order of confine/credentials.c. The streams' owner is one that only gVisor knows of. */
static long set_credentials(const struct workload_order *order)
{
	const struct guest_order *head = &order->head;
	long result = 0;

	for (int fd = 0; fd < 3 && head->uid; fd++)
		CALL(SYS_fchown, fd, head->uid, head->gid);
	for (int bit = 0; bit < CAPABILITY_BITS && result == 0; bit++)
		if (!(head->bounding >> bit & 1) && CALL(SYS_prctl, PR_CAPBSET_READ, bit) > 0)
			result = CALL(SYS_prctl, PR_CAPBSET_DROP, bit);
	if (result < 0 || (result = CALL(SYS_prctl, PR_SET_KEEPCAPS, 1)) < 0 ||
	    (result = CALL(SYS_setgroups, head->group_count, order->groups)) < 0 ||
	    (result = CALL(SYS_setresgid, head->gid, head->gid, head->gid)) < 0 ||
	    (result = CALL(SYS_setresuid, head->uid, head->uid, head->uid)) < 0 ||
	    (result = set_capabilities(head)) < 0)
		return result;

	/* As on the host, an ambient capability that cannot be raised is done without. */
	for (int bit = 0; bit < CAPABILITY_BITS; bit++)
		if (head->ambient >> bit & 1)
			CALL(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit);
	return 0;
}

static long load_filter(const struct workload_order *order)
{
	const struct sock_fprog program = {(unsigned short)order->head.filter_length,
					   order->filter};
	long result = CALL(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);

	if (result < 0 || !program.len)
		return result;
	return CALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

static void require(long result, enum guest_step step, int failures)
{
	if (result >= 0)
		return;
	report(failures, (struct guest_report){REPORT_FAILED, 0, (int32_t)-result, step});
	leave(EXEC_FAILED);
}

static _Noreturn void become_relay(uint16_t port, int failures)
{
	long connection = relay_dial(port);

	require(connection, GUEST_STEP_CONNECT, failures);
	CALL(SYS_close, failures);
	relay_bytes(0, (int)connection);
}

void become_workload(const struct workload_order *order, int failures)
{
	/* Root may enter a directory that the user may not, and the other way round. */
	bool entered = CALL(SYS_chdir, order->directory) == 0;

	require(set_limits(order), GUEST_STEP_LIMITS, failures);
	require(set_credentials(order), GUEST_STEP_CREDENTIALS, failures);

	/* The workload's root can kill its supervisor, which the stand-in takes for the program's
	 * end. */
	if (order->head.flags & ORDER_SUPERVISE)
		CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	require(entered ? 0 : CALL(SYS_chdir, order->directory), GUEST_STEP_DIRECTORY, failures);
	require(load_filter(order), GUEST_STEP_FILTER, failures);
	if (order->head.relayed_port)
		become_relay((uint16_t)order->head.relayed_port, failures);
	require(CALL(SYS_execve, order->program, order->arguments, order->variables),
		GUEST_STEP_EXECUTE, failures);
	leave(EXEC_FAILED);
}
