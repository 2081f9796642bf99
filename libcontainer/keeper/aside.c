#include "keeper/aside.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "launch/birth.h"

/* The top of a v1 hierarchy takes processes, where that of v2 may not. */
static void open_entry(const struct cgroup *cgroup, struct cgroup_entry *entry)
{
	AUTO_FREE struct arena arena = {0};
	struct cgroup aside = {.layout = cgroup->layout};
	struct error err;

	FOR_EACH(directory, &cgroup->directories) {
		struct cgroup_directory *top = list_add(&arena, &aside.directories);

		*top = *directory;
		top->owned = !cgroup->rootless;
		top->path = directory->mount_point;
		if (top->owned && !directory->controllers) {
			top->path = arena_printf(&arena, "%s/" ASIDE_CGROUP, top->path);
			top->owned = mkdir(top->path, 0755) == 0 || errno == EEXIST;
		}
	}
	if (cgroup_entry_open(&arena, &aside, 0, NULL, entry, &err) < 0)
		log_debug("stay in the caller's cgroup: %s", err.text);
}

/* Its first word shows that it has outlived its birth; see launch/birth.h. */
static pid_t fork_into(struct cgroup_entry *entry, int flags, int *channel, struct error *err)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	char word = 0;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "socketpair");
	ours = ends[0];
	theirs = ends[1];
	pid = birth_clone(flags, entry, err);
	if (pid < 0)
		return -1;
	fd_close(pid ? &theirs : &ours);
	if (pid == 0 && write(theirs, &word, 1) != 1)
		_exit(1);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(ours, &word, 1)) != 1) {
		kill(pid, SIGKILL);
		process_reap(pid);
		return fail_code(err, ECHILD, "it ended before it was ready");
	}
	*channel = fd_take(pid ? &ours : &theirs);
	return pid;
}

pid_t aside_fork(const struct cgroup *cgroup, int flags, int *channel, struct error *err)
{
	struct cgroup_entry entry;
	struct error ignored;
	pid_t pid;

	open_entry(cgroup, &entry);
	pid = fork_into(&entry, flags, channel, err);
	if (pid < 0 && entry.clone_fd >= 0) {
		if (birth_outside(&entry, &ignored) < 0)
			fd_close(&entry.clone_fd);
		pid = fork_into(&entry, flags, channel, err);
	}
	if (pid == 0) {
		on_out_of_memory(NULL);
		cgroup_entry_join(&entry, &ignored);
	}
	cgroup_entry_close(&entry);
	return pid;
}

int aside_detach(const char *name, const int *keep, size_t keep_count, struct error *err)
{
	sigset_t all;

	log_set_sink(NULL, LOG_LEVEL_ERROR);
	prctl(PR_SET_NAME, name);
	sigfillset(&all);
	if (sigprocmask(SIG_BLOCK, &all, NULL) < 0 || setsid() < 0 || chdir("/") < 0 ||
	    fd_close_others(0, keep, keep_count) < 0)
		return fail_errno(err, "detach from the caller");
	return 0;
}

int aside_limit_privilege(uint64_t kept, struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	if (capget(&header, sets) < 0)
		return fail_errno(err, "read its capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= (uint32_t)(kept >> (32 * i));
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	if (capset(&header, sets) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(err, "give up its privilege");
	return 0;
}

static long allow(int rules, struct file_grant grant)
{
	const struct landlock_path_beneath_attr rule = {grant.rights, grant.fd};

	return syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

int aside_limit_files_granting(const struct strings *directories, const struct file_grants *grants,
			       struct error *err)
{
	/* All the rights that the first version knows. */
	const struct landlock_ruleset_attr handled = {(LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
	AUTO_CLOSE int rules =
		(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (rules < 0)
		return 0;
	FOR_EACH(path, directories) {
		AUTO_CLOSE int dir = open(*path, O_PATH | O_CLOEXEC);
		const struct file_grant grant = {dir, LANDLOCK_ACCESS_FS_READ_FILE |
							      LANDLOCK_ACCESS_FS_WRITE_FILE |
							      LANDLOCK_ACCESS_FS_READ_DIR};

		if (dir < 0 || allow(rules, grant) < 0)
			return fail_errno(err, "keep its access to %s", *path);
	}
	FOR_EACH(grant, grants)
		if (allow(rules, *grant) < 0)
			return fail_errno(err, "keep its access to a bind");
	if (syscall(SYS_landlock_restrict_self, rules, 0) < 0)
		return fail_errno(err, "give up the host's files");
	return 0;
}

int aside_limit_files(const struct strings *directories, struct error *err)
{
	return aside_limit_files_granting(directories, &(struct file_grants){0}, err);
}
