#include "policy/needs.h"

#include <sys/stat.h>

#include "base/path.h"

#define CAPABILITIES "capabilities.allow"
#define KERNELS "only the host's root has that power"
#define MOUNT_CALLS                                                                                \
	"mount umount2 pivot_root fsopen fsconfig fsmount fspick move_mount open_tree "            \
	"mount_setattr"
#define NAMESPACE_CALLS "unshare clone setns"
#define IPC_CALLS                                                                                  \
	"shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl"
#define SCHEDULER_CALLS "sched_setscheduler sched_setparam sched_setattr ioprio_set ioprio_get"

struct row {
	const char *key, *value; /* a NULL value matches any */
	struct needs needs;
	const char *calls;	     /* that both profiles hold back */
	const char *untrusted_calls; /* that only "untrusted" does */
};

/* A capability that counts in a user namespace, and one that does not. */
#define OWN(name, ...)                                                                             \
	{                                                                                          \
		CAPABILITIES, name, {NEED_ROOT, "only root has capabilities"}, __VA_ARGS__         \
	}
#define HOSTS(name, more, ...)                                                                     \
	{                                                                                          \
		CAPABILITIES, name, {NEED_HOST_ROOT | (more), KERNELS}, __VA_ARGS__                \
	}

/* clang-format off */
static const struct row rows[] = {
	HOSTS("CAP_AUDIT_CONTROL", NEED_APPARMOR, "socket"),
	HOSTS("CAP_AUDIT_READ", 0, "socket"),
	HOSTS("CAP_BLOCK_SUSPEND", 0),
	HOSTS("CAP_BPF", 0, "bpf"),
	HOSTS("CAP_CHECKPOINT_RESTORE", 0, "clone3"),
	OWN("CAP_DAC_READ_SEARCH"),
	HOSTS("CAP_IPC_LOCK", 0, NULL, "mlock mlock2 mlockall munlock munlockall"),
	HOSTS("CAP_IPC_OWNER", 0, NULL, IPC_CALLS),
	HOSTS("CAP_LEASE", 0),
	HOSTS("CAP_LINUX_IMMUTABLE", 0),
	HOSTS("CAP_MAC_ADMIN", NEED_APPARMOR),
	HOSTS("CAP_MAC_OVERRIDE", NEED_APPARMOR),
	HOSTS("CAP_NET_ADMIN", NEED_NET_RAW | NEED_TRAFFIC, "socket"), /* for firewalls */
	OWN("CAP_NET_BROADCAST"),
	HOSTS("CAP_PERFMON", 0, "perf_event_open"),
	HOSTS("CAP_SYSLOG", NEED_APPARMOR, "syslog"),
	HOSTS("CAP_SYS_ADMIN", NEED_APPARMOR | NEED_NESTING,
	      MOUNT_CALLS " " NAMESPACE_CALLS " sethostname setdomainname"),
	HOSTS("CAP_SYS_BOOT", NEED_APPARMOR, "reboot"),
	HOSTS("CAP_SYS_MODULE", NEED_APPARMOR, "init_module finit_module delete_module"),
	HOSTS("CAP_SYS_NICE", 0, "get_mempolicy set_mempolicy mbind", SCHEDULER_CALLS),
	HOSTS("CAP_SYS_PACCT", NEED_APPARMOR, "acct"),
	OWN("CAP_SYS_PTRACE", "ptrace process_vm_readv process_vm_writev"),
	HOSTS("CAP_SYS_RAWIO", NEED_APPARMOR, "iopl ioperm"),
	HOSTS("CAP_SYS_RESOURCE", 0),
	HOSTS("CAP_SYS_TIME", NEED_APPARMOR, "settimeofday clock_settime", "adjtimex clock_adjtime"),
	HOSTS("CAP_SYS_TTY_CONFIG", 0, "vhangup"),
	HOSTS("CAP_WAKE_ALARM", 0),
	{"namespaces.allow_host", "pid",
	 {NEED_HOST_ROOT | NEED_APPARMOR, "it could not signal the host's processes"}},
	{"namespaces.allow_host", "ipc", {NEED_HOST_ROOT, "the host's segments have the host's ids"},
	 NULL, IPC_CALLS},
	{"namespaces.allow_host", "network", {NEED_TRAFFIC, "no traffic would pass"}},
	{"namespaces.allow_host", "mount", {NEED_HOST_IDS, "those mounts are not idmapped"}},
	{"namespaces.allow_nested", NULL, {0}, NAMESPACE_CALLS},
	{"kernel.allow_realtime", NULL, {0}, NULL, SCHEDULER_CALLS},
	{"network.filter", NULL, {NEED_TRAFFIC}},
};
/* clang-format on */

static const struct row *find_row(const char *key, const char *value)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (text_equal(row->key, key) && (!row->value || text_equal(row->value, value)))
			return row;
	return NULL;
}

bool is_known_capability(const char *name)
{
	return find_row(CAPABILITIES, name) != NULL;
}

bool capability_needs_host_ids(const char *name)
{
	const struct row *row = find_row(CAPABILITIES, name);

	return row ? row->needs.all & NEED_HOST_IDS
		   : text_equal(name, "CAP_NET_RAW") || text_equal(name, "CAP_MKNOD");
}

/* Engines grant these unasked, and a policy drops them without a word. */
static void keep_capability(const struct pass *pass, const char *name, const char *why,
			    struct advice *advice)
{
	const struct policy *policy = pass->policy;

	if (policy->capabilities.restricted && !strings_contain(&policy->capabilities.allow, name))
		advice_list(pass->arena, advice, CAPABILITIES, name, why);
}

void needs_add(const struct pass *pass, struct needs needs, struct advice *advice)
{
	const struct policy *policy = pass->policy;
	struct arena *arena = pass->arena;

	if (needs.all & NEED_HOST_IDS && pass->remaps) {
		advice_set(arena, advice, "remap", "false", needs.why);
		if (policy->kernel.isolation != ISOLATION_HOST)
			advice_set(arena, advice, "kernel.isolation", "host", NULL);
	}
	if (needs.all & NEED_ROOT && policy->non_root)
		advice_set(arena, advice, "non_root", "false", needs.why);
	if (needs.all & NEED_APPARMOR && policy->apparmor != APPARMOR_AS_CONFIGURED)
		advice_set(arena, advice, "apparmor", "as-configured",
			   APPARMOR_DEFAULT_PROFILE " would deny it");
	if (needs.all & NEED_NESTING && policy->namespaces.restricted &&
	    !policy->namespaces.allow_nested)
		advice_set(arena, advice, "namespaces.allow_nested", "true", NULL);
	if (needs.all & NEED_TRAFFIC && policy->traffic.filtered)
		advice_set(arena, advice, "network.filter", "false", "only loopback would pass");
	if (needs.all & NEED_TRAFFIC && policy->traffic.allow.count)
		advice_set(arena, advice, "network.allow", "[]", NULL);
	if (needs.all & NEED_MKNOD)
		keep_capability(pass, "CAP_MKNOD", needs.why, advice);
	if (needs.all & NEED_NET_RAW)
		keep_capability(pass, "CAP_NET_RAW", "iptables opens a raw socket", advice);
}

static void allow_calls(const struct pass *pass, const char *calls, struct advice *advice)
{
	const struct strings names = text_split(pass->arena, calls ?: "", " ");

	FOR_EACH(name, &names)
		if (!strings_contain(&pass->policy->syscalls.allow, *name))
			advice_list(pass->arena, advice, "seccomp.allow", *name, NULL);
}

void needs_of_setting(const struct pass *pass, const char *key, const char *value,
		      struct advice *advice)
{
	const char *profile = pass->policy->syscalls.profile;
	const struct row *row = find_row(key, value);

	if (!row)
		return;
	needs_add(pass, row->needs, advice);
	if (profile)
		allow_calls(pass, row->calls, advice);
	if (text_equal(profile, "untrusted"))
		allow_calls(pass, row->untrusted_calls, advice);
}

/* By every kernel that can remap, so that one policy serves a whole fleet. */
static bool is_always_idmapped(const struct mount_entry *mount)
{
	static const char *const types[] = {"ext4",  "ext3", "ext2", "xfs",
					    "btrfs", "f2fs", "erofs"};

	for (size_t i = 0; mount && i < ARRAY_SIZE(types); i++)
		if (text_equal(mount->type, types[i]))
			return true;
	return false;
}

static bool has_unshifted_mount_below(const struct pass *pass, const char *path)
{
	FOR_EACH(mount, pass->facts->mounts)
		if (path_below(mount->point, path) && !is_always_idmapped(mount))
			return true;
	return false;
}

struct needs needs_of_source(const struct pass *pass, const struct source_facts *source,
			     struct bind_use use)
{
	const mode_t mode = source->mode;
	const bool writes = use.writable || S_ISSOCK(mode);
	const mode_t wanted = S_IROTH | (writes ? S_IWOTH : 0) | (S_ISDIR(mode) ? S_IXOTH : 0);
	const bool closed = (mode & wanted) != wanted;
	const bool gets_files = use.writable && S_ISDIR(mode);
	const bool unshifted = !is_always_idmapped(source->place.mount) ||
			       (gets_files && use.recursive &&
				has_unshifted_mount_below(pass, source->place.path));

	if (mode && !use.as_rootfs && unshifted && (closed || gets_files))
		return (struct needs){NEED_HOST_IDS | (closed ? NEED_ROOT : 0),
				      "not every kernel can idmap those files"};
	return (struct needs){mode && closed ? NEED_ROOT : 0, "the source is closed to others"};
}

struct needs needs_of_type(const char *type)
{
	bool starts_empty = text_equal(type, "ramfs") || text_equal(type, "hugetlbfs");

	return (struct needs){starts_empty ? NEED_ROOT : NEED_HOST_ROOT,
			      starts_empty ? "it is root's" : "its files have the host's ids"};
}
