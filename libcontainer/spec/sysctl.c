#include <linux/sched.h>

#include "spec/spec.h"

const char *sysctl_path(struct arena *arena, const char *key)
{
	char *path = arena_strdup(arena, key);

	/* With dots as separators, a slash stands for a dot in a name such as "eth0.100". */
	if (key[strcspn(key, "./")] == '.')
		for (char *c = path; (c = strpbrk(c, "./")); c++)
			*c = *c == '.' ? '/' : '.';
	return path;
}

int sysctl_namespace(const char *key)
{
	/* A name that ends in a slash stands for all that is below it. */
	static const struct named_value namespaced[] = {
		{"net/", CLONE_NEWNET},
		{"fs/mqueue/", CLONE_NEWIPC},
		{"kernel/msgmax", CLONE_NEWIPC},
		{"kernel/msgmnb", CLONE_NEWIPC},
		{"kernel/msgmni", CLONE_NEWIPC},
		{"kernel/sem", CLONE_NEWIPC},
		{"kernel/shmall", CLONE_NEWIPC},
		{"kernel/shmmax", CLONE_NEWIPC},
		{"kernel/shmmni", CLONE_NEWIPC},
		{"kernel/shm_rmid_forced", CLONE_NEWIPC},
		{"kernel/domainname", CLONE_NEWUTS},
		{"user/", CLONE_NEWUSER},
		{0},
	};
	AUTO_FREE struct arena arena = {0};
	const char *path = sysctl_path(&arena, key);

	if (strstr(path, ".."))
		return 0;
	for (const struct named_value *row = namespaced; row->name; row++)
		if (text_ends_with(row->name, "/") ? text_after(path, row->name) != NULL
						   : text_equal(path, row->name))
			return row->value;
	return 0;
}
