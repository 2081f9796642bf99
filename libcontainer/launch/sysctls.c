#include "launch/sysctls.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/procfs.h"
#include "state/id_pool.h"

static const char *shift_group_range(struct arena *arena, const char *value,
				     const struct id_mappings *gids)
{
	struct strings words = text_split(arena, value, " \t\n");
	uint32_t first;
	uint32_t last;

	if (words.count != 2 || !parse_u32(words.items[0], &first) ||
	    !parse_u32(words.items[1], &last) || first > last)
		return value;

	/* "Every group" stays so, for the containers of other ranges that share the namespace. */
	if (last >= RANGE_SIZE - 1 && first == 0)
		return arena_printf(arena, "0 %d", INT32_MAX);
	if (!id_mappings_to_host(gids, first, &first) ||
	    !id_mappings_to_host(gids, last < RANGE_SIZE ? last : RANGE_SIZE - 1, &last))
		return "1 0";
	return arena_printf(arena, "%" PRIu32 " %" PRIu32, first, last);
}

int sysctls_apply(const struct pairs *sysctls, const struct id_maps *remap, int proc,
		  struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	FOR_EACH(sysctl, sysctls) {
		const char *path = arena_printf(&arena, "sys/%s", sysctl_path(&arena, sysctl->key));
		const char *value = sysctl->value;

		if (remap && text_equal(path, "sys/net/ipv4/ping_group_range"))
			value = shift_group_range(&arena, value, &remap->gids);
		if (procfs_write(proc, path, value, err) < 0)
			return fail_context(err, "linux.sysctl: %s", sysctl->key);
	}
	return 0;
}

int sysctls_forbid_namespaces(int proc, bool every_kind, struct error *err)
{
	static const char *const limits[] = {
		"sys/user/max_user_namespaces", "sys/user/max_mnt_namespaces",
		"sys/user/max_net_namespaces",	"sys/user/max_pid_namespaces",
		"sys/user/max_ipc_namespaces",	"sys/user/max_uts_namespaces",
		"sys/user/max_time_namespaces", "sys/user/max_cgroup_namespaces",
	};

	for (size_t i = 0; i < (every_kind ? ARRAY_SIZE(limits) : 1); i++)
		if (procfs_write(proc, limits[i], "0", err) < 0)
			return fail_context(err, "forbid new namespaces");
	return 0;
}
