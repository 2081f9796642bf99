#include "confine/watched_calls.h"

#include "base/text.h"

/* clang-format off */
static const struct watched_call calls[] = {
	{"rename",	{-1, 0}, {-1, 1}},
	{"renameat",	{0, 1},  {2, 3}},
	{"renameat2",	{0, 1},  {2, 3}},
	{"link",	{-1, 0}, {-1, 1}},
	{"linkat",	{0, 1},  {2, 3}},
	{"chmod",	{-1, 0}, {-1, -1}},
	{"fchmodat",	{0, 1},  {-1, -1}},
	{"fchmodat2",	{0, 1},  {-1, -1}},
	{"chown",	{-1, 0}, {-1, -1}},
	{"fchownat",	{0, 1},  {-1, -1}},
};
/* clang-format on */

int watched_call_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (text_equal(calls[i].name, name))
			return (int)i + 1;
	return 0;
}

const struct watched_call *watched_call(int number)
{
	return &calls[number - 1];
}
