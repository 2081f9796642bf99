/* devices.allow_drivers. Many drivers get another major number at each boot, as a GPU's do. */
#include "base/file.h"
#include "base/number.h"
#include "policy/steps.h"

#define DRIVERS "/proc/devices"

/* Its lines are "MAJOR NAME", for character devices until the heading of the block devices. */
static void list_majors(struct arena *arena, const char *table, struct policy *policy)
{
	const struct strings lines = text_lines(arena, table);
	int type = 'c';

	FOR_EACH(line, &lines) {
		const struct strings words = text_split(arena, *line, " ");
		uint32_t major;

		if (text_after(*line, "Block"))
			type = 'b';
		if (words.count == 2 && parse_u32(words.items[0], &major) &&
		    strings_contain(&policy->devices.allow_drivers, words.items[1]))
			*list_add(arena, &policy->devices.allow) =
				(struct device_rule){.type = type, .major = {major, true}};
	}
}

void resolve_drivers(struct arena *arena, struct policy *policy)
{
	struct text table = {.arena = arena};
	struct error unreadable; /* which allows no device */

	if (policy->devices.allow_drivers.count &&
	    file_read(AT_FDCWD, DRIVERS, MIB, &table, &unreadable) == 0)
		list_majors(arena, text_string(&table), policy);
}
