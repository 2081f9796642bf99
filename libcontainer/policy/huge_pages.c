/* Huge pages that the host has reserved, which any process may take and no memory limit counts. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "policy/steps.h"

/* As the cgroup's files spell a size. */
static const char *name_size(struct arena *arena, uint64_t bytes)
{
	uint64_t unit = bytes >= GIB ? GIB : bytes >= MIB ? MIB : KIB;

	return arena_printf(arena, "%" PRIu64 "%cB", bytes / unit,
			    unit == GIB	  ? 'G'
			    : unit == MIB ? 'M'
					  : 'K');
}

/* The first file names the controllers of v1, and the second those of v2. */
static int gather_controller(struct arena *arena, struct host_facts *facts, struct error *err)
{
	struct text controllers = {.arena = arena};
	struct strings names;

	if (file_read(AT_FDCWD, "/proc/self/cgroup", MIB, &controllers, err) < 0 ||
	    (file_read(AT_FDCWD, "/sys/fs/cgroup/cgroup.controllers", MIB, &controllers, err) < 0 &&
	     err->code != ENOENT))
		return -1;
	names = text_split(arena, text_string(&controllers), " ,:\n");
	facts->limits_huge_pages = facts->privileged && strings_contain(&names, "hugetlb");
	return 0;
}

static bool needs_bound(const struct policy *policy, const struct resources *resources)
{
	return !policy->memory.allow_huge_pages && !resources->hugepage_limits.count &&
	       (policy->memory.fallback.bytes || policy->memory.max.bytes);
}

int gather_huge_pages(struct arena *arena, const struct policy *policy, const struct spec *spec,
		      struct host_facts *facts, struct error *err)
{
	static const char key[] = "\nHugetlb:";
	struct text figures = {.arena = arena};
	const char *reserved;
	struct strings pools;

	if (!needs_bound(policy, &spec->platform.resources))
		return 0;
	if (file_read(AT_FDCWD, "/proc/meminfo", MIB, &figures, err) < 0)
		return -1;
	reserved = strstr(text_string(&figures), key);
	if (!reserved || strtoull(reserved + strlen(key), NULL, 10) == 0)
		return 0;
	if (directory_list(arena, AT_FDCWD, "/sys/kernel/mm/hugepages", &pools, err) < 0)
		return -1;
	FOR_EACH(pool, &pools) {
		uint64_t bytes;

		if (parse_size(text_after(*pool, "hugepages-") ?: "", &bytes))
			strings_add(arena, &facts->huge_page_sizes, name_size(arena, bytes));
	}
	return gather_controller(arena, facts, err);
}

void limit_huge_pages(const struct pass *pass, struct resources *resources,
		      struct hardening *hardening)
{
	const struct host_facts *facts = pass->facts;
	int64_t limit = resources->memory.limit.value;

	if (!facts->huge_page_sizes.count || !needs_bound(pass->policy, resources) || limit <= 0)
		return;
	if (!facts->limits_huge_pages) {
		hardening->syscalls.no_huge_pages = pass->policy->syscalls.profile;
		pass_note(pass, "memory.allow_huge_pages",
			  "the host's huge pages are %s to it, since the caller has no hugetlb "
			  "controller",
			  hardening->syscalls.no_huge_pages ? "shut" : "open");
		return;
	}
	FOR_EACH(size, &facts->huge_page_sizes)
		*list_add(pass->arena, &resources->hugepage_limits) =
			(struct hugepage_limit){*size, (uint64_t)limit};
	pass_note(pass, "memory.allow_huge_pages",
		  "at most %s of the host's huge pages of each size, as much as memory",
		  format_size(pass->arena, (uint64_t)limit));
}
