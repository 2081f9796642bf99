#include "confine/credentials.h"

#include <linux/sched.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"

/* Where a call has two forms, the one without a suffix takes ids of 16 bits. */
#ifdef SYS_setresuid32
#define ID_CALL(name) SYS_##name##32
#else
#define ID_CALL(name) SYS_##name
#endif

/* clang-format off */
#define NAMED(constant) {#constant, constant}

const struct named_value capability_names[] = {
	NAMED(CAP_CHOWN), NAMED(CAP_DAC_OVERRIDE), NAMED(CAP_DAC_READ_SEARCH), NAMED(CAP_FOWNER),
	NAMED(CAP_FSETID), NAMED(CAP_KILL), NAMED(CAP_SETGID), NAMED(CAP_SETUID),
	NAMED(CAP_SETPCAP), NAMED(CAP_LINUX_IMMUTABLE), NAMED(CAP_NET_BIND_SERVICE),
	NAMED(CAP_NET_BROADCAST), NAMED(CAP_NET_ADMIN), NAMED(CAP_NET_RAW), NAMED(CAP_IPC_LOCK),
	NAMED(CAP_IPC_OWNER), NAMED(CAP_SYS_MODULE), NAMED(CAP_SYS_RAWIO), NAMED(CAP_SYS_CHROOT),
	NAMED(CAP_SYS_PTRACE), NAMED(CAP_SYS_PACCT), NAMED(CAP_SYS_ADMIN), NAMED(CAP_SYS_BOOT),
	NAMED(CAP_SYS_NICE), NAMED(CAP_SYS_RESOURCE), NAMED(CAP_SYS_TIME),
	NAMED(CAP_SYS_TTY_CONFIG), NAMED(CAP_MKNOD), NAMED(CAP_LEASE), NAMED(CAP_AUDIT_WRITE),
	NAMED(CAP_AUDIT_CONTROL), NAMED(CAP_SETFCAP), NAMED(CAP_MAC_OVERRIDE), NAMED(CAP_MAC_ADMIN),
	NAMED(CAP_SYSLOG), NAMED(CAP_WAKE_ALARM), NAMED(CAP_BLOCK_SUSPEND), NAMED(CAP_AUDIT_READ),
	NAMED(CAP_PERFMON), NAMED(CAP_BPF), NAMED(CAP_CHECKPOINT_RESTORE),
	{0},
};
/* clang-format on */

static bool has(uint64_t set, cap_value_t capability)
{
	return set >> capability & 1;
}

/* What the child will hold before it gives anything up. */
static int find_grantable(bool user_namespace, uint64_t *grantable, struct error *err)
{
	cap_t own = user_namespace ? NULL : cap_get_proc();

	if (!user_namespace && !own)
		return fail_errno(err, "get the caller's capabilities");
	*grantable = 0;
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
		cap_flag_value_t held = CAP_SET;

		if (!own || cap_get_flag(own, capability, CAP_PERMITTED, &held) == 0)
			*grantable |= (uint64_t)(held == CAP_SET) << capability;
	}
	cap_free(own);
	return 0;
}

static uint64_t resolve(struct arena *arena, const struct strings *names, uint64_t grantable,
			struct strings *left_out)
{
	uint64_t set = 0;

	FOR_EACH(name, names) {
		const struct named_value *capability = named_value_find(capability_names, *name);

		if (capability && has(grantable, capability->value))
			set |= (uint64_t)1 << capability->value;
		else if (left_out->count < 64 && !strings_contain(left_out, *name))
			strings_add(arena, left_out, *name);
	}
	return set;
}

int credentials_prepare(struct arena *arena, const struct host *host,
			const struct confine_request *request, struct credentials *credentials,
			struct error *err)
{
	const struct namespace_entry *users = spec_namespace(request->spec, CLONE_NEWUSER);
	const struct capabilities *asked = request->process->capabilities;
	struct strings left_out = {0};
	uint64_t grantable, stray;

	*credentials = (struct credentials){
		.user = request->process->user,
		.groups_may_be_fixed = !host->privileged || (users && users->path),
	};
	if (!asked)
		return 0;
	if (find_grantable(request->user_namespace, &grantable, err) < 0)
		return -1;
	credentials->bounding = resolve(arena, &asked->bounding, grantable, &left_out);
	credentials->effective = resolve(arena, &asked->effective, grantable, &left_out);
	credentials->inheritable = resolve(arena, &asked->inheritable, grantable, &left_out);
	credentials->permitted = resolve(arena, &asked->permitted, grantable, &left_out);
	credentials->ambient = resolve(arena, &asked->ambient, grantable, &left_out);
	if (left_out.count)
		log_warning("ignoring unknown or unavailable capabilities: [%s]",
			    text_join(arena, &left_out, " "));
	stray = credentials->effective & ~credentials->permitted;
	if (stray)
		return fail(err, "process.capabilities: %s is effective but not permitted",
			    named_value_name(capability_names, __builtin_ctzll(stray)));
	return 0;
}

/* By raw calls: libc's would signal threads that a child of clone3() no longer has. */
static int set_ids(const struct credentials *credentials, struct error *err)
{
	const struct user *user = &credentials->user;
	const struct ids *groups = &user->additional_gids;

	if (syscall(ID_CALL(setgroups), groups->count, groups->items) < 0 &&
	    !(errno == EPERM && credentials->groups_may_be_fixed))
		return errno == EINVAL ? fail(err, "cannot set additionalGids: one is unmapped in "
						   "the user namespace, or there are too many")
				       : fail_errno(err, "setgroups");
	if (syscall(ID_CALL(setresgid), user->gid, user->gid, user->gid) < 0)
		return errno == EINVAL
			       ? fail(err, "cannot setgid to unmapped gid %u in user namespace",
				      user->gid)
			       : fail_errno(err, "setgid %u", user->gid);
	if (syscall(ID_CALL(setresuid), user->uid, user->uid, user->uid) < 0)
		return errno == EINVAL
			       ? fail(err, "cannot setuid to unmapped uid %u in user namespace",
				      user->uid)
			       : fail_errno(err, "setuid %u", user->uid);
	return 0;
}

static int set_capabilities(const struct credentials *credentials, struct error *err)
{
	const uint64_t sets[] = {
		[CAP_EFFECTIVE] = credentials->effective,
		[CAP_PERMITTED] = credentials->permitted,
		[CAP_INHERITABLE] = credentials->inheritable,
	};
	cap_t state = cap_init();
	int result = state ? 0 : -1;

	for (cap_flag_t flag = 0; flag < ARRAY_SIZE(sets); flag++)
		for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
			if (result == 0 && has(sets[flag], capability))
				result = cap_set_flag(state, flag, 1, &capability, CAP_SET);
	if (result < 0 || cap_set_proc(state) < 0)
		result = fail_errno(err, "set capabilities");
	cap_free(state);
	return result;
}

static int set_ambient(uint64_t ambient, struct error *err)
{
	if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0L, 0L, 0L) < 0)
		return fail_errno(err, "clear the ambient capabilities");
	for (const struct named_value *row = capability_names; row->name; row++)
		if (has(ambient, row->value) && cap_set_ambient(row->value, CAP_SET) < 0)
			log_warning("can't raise ambient capability %s: %s", row->name,
				    errno_text(errno));
	return 0;
}

int credentials_apply(const struct credentials *credentials, struct error *err)
{
	/* This needs CAP_SETPCAP, which stops being effective when the uid changes. */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (!has(credentials->bounding, capability) && cap_drop_bound(capability) < 0)
			return fail_errno(err, "drop capability %d from the bounding set",
					  capability);
	/* execve() clears this flag again. */
	if (prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) < 0)
		return fail_errno(err, "keep capabilities");
	if (set_ids(credentials, err) < 0)
		return -1;
	/* New ids have reset this to fs.suid_dumpable. */
	if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
		return fail_errno(err, "become non-dumpable");
	if (set_capabilities(credentials, err) < 0)
		return -1;
	return set_ambient(credentials->ambient, err);
}
