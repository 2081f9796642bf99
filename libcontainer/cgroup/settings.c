#include "cgroup/settings.h"

#include <inttypes.h>

struct setting *setting_add(struct settings_list *list, const char *file, unsigned flags,
			    const char *value)
{
	struct setting *setting = list_add(list->arena, list);

	*setting = (struct setting){.file = file, .value = value, .flags = flags};
	return setting;
}

struct setting *setting_add_u64(struct settings_list *list, const char *file, uint64_t value)
{
	return setting_add(list, file, 0, arena_printf(list->arena, "%" PRIu64, value));
}

struct setting *setting_add_limit(struct settings_list *list, const char *file, int64_t limit,
				  const char *unlimited)
{
	if (limit < 0)
		return setting_add(list, file, SETTING_DEFAULT | SETTING_OPTIONAL, unlimited);
	return setting_add_u64(list, file, (uint64_t)limit);
}

const char *settings_value(const struct settings_list *list, const char *file)
{
	const char *value = NULL;

	FOR_EACH(setting, list)
		if (text_equal(setting->file, file))
			value = setting->value;
	return value;
}

void settings_add_hugepages(struct settings_list *list, const struct resources *resources,
			    const char *suffix)
{
	FOR_EACH(pages, &resources->hugepage_limits) {
		const char *prefix = arena_printf(list->arena, "hugetlb.%s", pages->page_size);

		setting_add_u64(list, arena_printf(list->arena, "%s.%s", prefix, suffix),
				pages->limit);
		setting_add_u64(list, arena_printf(list->arena, "%s.rsvd.%s", prefix, suffix),
				pages->limit)
			->flags = SETTING_OPTIONAL;
	}
}
