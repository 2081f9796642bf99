#include "cgroup/claim.h"

#include <inttypes.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/path.h"
#include "base/process.h"
#include "cgroup/control.h"

#define CLAIM_SIZE 64

/* A container that may write to its cgroup still cannot touch the "trusted" ones. */
static const char *attribute_name(const struct cgroup *cgroup)
{
	return cgroup->rootless ? "user.redoubt.claim" : "trusted.redoubt.claim";
}

const char *claim_new(struct arena *arena)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_BOOTTIME, &now);
	return arena_printf(arena, "%d %" PRIu64, getpid(),
			    (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec);
}

static int read_claim(const struct cgroup *cgroup, char claim[CLAIM_SIZE])
{
	ssize_t length = getxattr(cgroup_main_directory(cgroup)->path, attribute_name(cgroup),
				  claim, CLAIM_SIZE - 1);

	claim[length < 0 ? 0 : length] = '\0';
	return length < 0 ? -1 : 0;
}

int claim_check(const struct cgroup *cgroup, struct error *err)
{
	char claim[CLAIM_SIZE];

	if (!cgroup_is_owned(cgroup))
		return CLAIM_NONE;
	if (read_claim(cgroup, claim) == 0)
		return text_equal(claim, cgroup->claim) ? CLAIM_OURS : CLAIM_OTHER;
	if (errno == ENODATA || control_is_gone(errno))
		return CLAIM_NONE;
	if (errno == EOPNOTSUPP)
		return CLAIM_OURS;
	return fail_errno(err, "read the owner of cgroup %s", cgroup_main_directory(cgroup)->path);
}

int claim_check_ancestors(struct arena *arena, const struct cgroup *cgroup, const char *caller,
			  struct error *err)
{
	const char *path = cgroup_main_directory(cgroup)->path;

	while (!path_below(caller, path = path_parent(arena, path))) {
		if (getxattr(path, attribute_name(cgroup), NULL, 0) >= 0)
			return fail_code(err, EBUSY,
					 "container's cgroup lies inside another container's, %s",
					 path);
		if (errno != ENODATA && errno != EOPNOTSUPP && errno != EACCES &&
		    !control_is_gone(errno))
			return fail_errno(err, "read the owner of cgroup %s", path);
	}
	return 0;
}

int claim_stake(const struct cgroup *cgroup, struct error *err)
{
	const char *path = cgroup_main_directory(cgroup)->path;

	if (setxattr(path, attribute_name(cgroup), cgroup->claim, strlen(cgroup->claim),
		     XATTR_CREATE) < 0 &&
	    errno != EOPNOTSUPP)
		return fail_errno(err, "claim cgroup %s", path);
	return 0;
}

bool claim_maker_lives(const struct cgroup *cgroup)
{
	uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	char claim[CLAIM_SIZE];
	struct error ignored;
	uint64_t started;
	uint64_t made;
	uint32_t pid;
	char *space;

	if (read_claim(cgroup, claim) < 0)
		return false;
	space = strchr(claim, ' ');
	if (!space)
		return false;
	*space = '\0';

	/* A process that began after the claim only has its maker's number. */
	return parse_u32(claim, &pid) && parse_u64(space + 1, &made) && (pid_t)pid != getpid() &&
	       process_start_time((pid_t)pid, &started, &ignored) == 0 && started <= made / tick;
}

int claim_require(const struct cgroup *cgroup, struct error *err)
{
	int claim = cgroup_is_owned(cgroup) ? claim_check(cgroup, err) : CLAIM_OURS;

	if (claim == CLAIM_NONE || claim == CLAIM_OTHER)
		return fail_code(err, ENOENT, "the container's cgroup %s has been removed",
				 cgroup_main_directory(cgroup)->path);
	return claim < 0 ? -1 : 0;
}
