#include "confine/set_id_calls.h"

#include "base/text.h"

/* clang-format off */
static const struct set_id_call calls[] = {
	/* name				kind		dir	path	flags	mode */
	{"chmod",			SET_ID_CHMOD,	-1,	0,	-1,	1},
	{"fchmod",			SET_ID_CHMOD,	0,	-1,	-1,	1},
	{"fchmodat",			SET_ID_CHMOD,	0,	1,	-1,	2},
	{"fchmodat2",			SET_ID_CHMOD,	0,	1,	3,	2},
	{"creat",			SET_ID_OPEN,	-1,	0,	-1,	1},
	{"open",			SET_ID_OPEN,	-1,	0,	1,	2},
	{"openat",			SET_ID_OPEN,	0,	1,	2,	3},
	{"mknod",			SET_ID_MKNOD,	-1,	0,	-1,	1},
	{"mknodat",			SET_ID_MKNOD,	0,	1,	-1,	2},
	{"landlock_create_ruleset",	SET_ID_LANDLOCK, -1,	-1,	2,	-1},
};
/* clang-format on */

int set_id_call_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (text_equal(calls[i].name, name))
			return (int)i + 1;
	return 0;
}

const struct set_id_call *set_id_call(int number)
{
	return &calls[number - 1];
}
