#include "policy/empty_network.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"

#define LISTING "list the container's network interfaces"

/* Once a tunnel's module is loaded, every namespace gets one of these, down and unconnected. */
static const char unconnected[] =
	"lo erspan0 gre0 gretap0 ip6_vti0 ip6gre0 ip6tnl0 ip_vti0 sit0 tunl0";

int empty_network_open(struct arena *arena, pid_t pid, struct error *err)
{
	int table = open(arena_printf(arena, "/proc/%d/net/dev", pid), O_RDONLY | O_CLOEXEC);

	return table < 0 ? fail_errno(err, LISTING) : table;
}

int empty_network_recheck(struct arena *arena, int table, struct error *err)
{
	const struct strings harmless = text_split(arena, unconnected, " ");
	struct text text = {.arena = arena};
	struct strings lines;

	if (lseek(table, 0, SEEK_SET) < 0)
		return fail_errno(err, LISTING);
	if (file_read_fd(table, MIB, &text, err) < 0)
		return fail_context(err, LISTING);
	lines = text_lines(arena, text_string(&text));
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

int empty_network_check(struct arena *arena, pid_t pid, struct error *err)
{
	AUTO_CLOSE int table = empty_network_open(arena, pid, err);

	return table < 0 ? -1 : empty_network_recheck(arena, table, err);
}
