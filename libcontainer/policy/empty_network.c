#include "policy/empty_network.h"

#include "base/file.h"
#include "base/number.h"

/* Once a tunnel's module is loaded, every namespace gets one of these, down and unconnected. */
static const char unconnected[] =
	"lo erspan0 gre0 gretap0 ip6_vti0 ip6gre0 ip6tnl0 ip_vti0 sit0 tunl0";

int empty_network_check(struct arena *arena, pid_t pid, struct error *err)
{
	const struct strings harmless = text_split(arena, unconnected, " ");
	struct text table = {.arena = arena};
	struct strings lines;

	if (file_read(AT_FDCWD, arena_printf(arena, "/proc/%d/net/dev", pid), MIB, &table, err) < 0)
		return fail_context(err, "list the container's network interfaces");
	lines = text_lines(arena, text_string(&table));
	FOR_EACH(line, &lines) {
		const char *name =
			strchr(*line, ':') ? text_split(arena, *line, " :").items[0] : NULL;

		if (name && !strings_contain(&harmless, name))
			return fail_code(
				err, EPERM,
				"the policy refuses the network interface %s, since only "
				"the host's root can filter its traffic; run with --network "
				"none, or turn off network.filter in a policy of your own",
				name);
	}
	return 0;
}
