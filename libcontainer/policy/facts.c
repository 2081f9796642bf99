/* Looking at the host: what a policy needs to know of it for one config. */
#include "policy/facts.h"

#include <fnmatch.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

#define CPUS "/sys/devices/system/cpu"

static int can_use(const char *path, int mode, struct error *err)
{
	if (access(path, mode) == 0)
		return 1;
	return is_unreachable(errno) || errno == EROFS ? 0 : fail_errno(err, "access %s", path);
}

/* Distributions turn AppArmor on in the kernel even where its tools are not installed. */
static int gather_apparmor(struct host_facts *facts, struct error *err)
{
	int usable = can_use("/sys/kernel/security/apparmor/.replace", W_OK, err);

	if (usable > 0) {
		usable = can_use("/usr/sbin/apparmor_parser", X_OK, err);
		usable = usable ? usable : can_use("/sbin/apparmor_parser", X_OK, err);
	}
	facts->apparmor = usable > 0;
	return usable < 0 ? -1 : 0;
}

/* Few hosts have them, and then for every CPU. */
static int gather_throttle_counters(struct arena *arena, struct host_facts *facts,
				    struct error *err)
{
	int present = can_use(CPUS "/cpu0/thermal_throttle", F_OK, err);
	struct strings names;

	if (present <= 0)
		return present;
	if (directory_list(arena, AT_FDCWD, CPUS, &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (fnmatch("cpu[0-9]*", *name, 0) == 0)
			strings_add(arena, &facts->throttle_counters,
				    arena_printf(arena, CPUS "/%s/thermal_throttle", *name));
	return 0;
}

/* One read, since nearly every start makes it. */
static int gather_crash_handler(const struct policy *policy, struct host_facts *facts,
				struct error *err)
{
	static const char path[] = "/proc/sys/kernel/core_pattern";
	AUTO_CLOSE int fd = -1;
	char first;

	if (!policy->kernel.no_core_dumps &&
	    (!policy->kernel.restricted || policy->kernel.allow_crash_handler))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT) /* this kernel dumps no cores */
		return 0;
	if (fd < 0 || read(fd, &first, 1) != 1)
		return fail_errno(err, "read %s", path);
	facts->has_crash_handler = first == '|' || first == '@'; /* a program, or a socket */
	return 0;
}

/* What a process keeps from the caller, where its config says nothing. */
static int gather_inherited(struct arena *arena, const struct policy *policy,
			    const struct spec *spec, struct host_facts *facts, struct error *err)
{
	struct text score = {.arena = arena};
	struct rlimit core = {0};

	if ((policy->kernel.no_core_dumps || facts->has_crash_handler) &&
	    getrlimit(RLIMIT_CORE, &core) < 0)
		return fail_errno(err, "get RLIMIT_CORE");
	facts->may_dump_core =
		core.rlim_max > 0 || (facts->has_crash_handler && facts->privileged &&
				      prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) > 0);
	if (!(policy->kernel.no_priority || policy->kernel.restricted) || !spec->process ||
	    spec->process->oom_score_adj.set)
		return 0;
	if (file_read(AT_FDCWD, "/proc/self/oom_score_adj", KIB, &score, err) < 0)
		return -1;
	facts->oom_score_adj = strtol(text_string(&score), NULL, 10);
	return 0;
}

static bool judges_mounts(const struct policy *policy)
{
	return policy->mounts.restricted || policy->mounts.capped || policy->syscalls.profile ||
	       policy->rootfs != ROOTFS_AS_CONFIGURED;
}

struct host_facts *facts_gather(struct arena *arena, struct host *host,
				const struct runtime_paths *paths, const struct policy *policy,
				const struct spec *spec, struct error *err)
{
	struct host_facts *facts = arena_new(arena, struct host_facts);

	facts->privileged = host->privileged;
	facts->initial_user_namespace = host->initial_user_namespace;
	facts->bundle = paths->bundle;
	facts->namespaces =
		arena_array(arena, spec->platform.namespaces.count + 1, sizeof(*facts->namespaces));
	if (gather_crash_handler(policy, facts, err) < 0 ||
	    gather_inherited(arena, policy, spec, facts, err) < 0 ||
	    gather_huge_pages(arena, policy, spec, facts, err) < 0 ||
	    (policy->apparmor && host->privileged && gather_apparmor(facts, err) < 0) ||
	    (policy->mounts.restricted && gather_throttle_counters(arena, facts, err) < 0))
		return NULL;
	if ((policy->namespaces.restricted || policy->remap) &&
	    gather_joined_namespaces(arena, policy, spec, facts, err) < 0)
		return NULL;
	if (judges_mounts(policy) &&
	    gather_sources(arena, host, paths, policy, spec, facts, err) < 0)
		return NULL;
	return facts;
}
