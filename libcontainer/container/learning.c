#include "container/learning.h"

#include <time.h>

#include "base/clock.h"
#include "base/file.h"

#define SEARCH_FILE "writes.v1.json" /* in the container's directory */

static uint64_t time_of_day(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* Files get their times from a clock that lags by up to a tick. */
static uint64_t draw_line(void)
{
	uint64_t line = time_of_day(CLOCK_REALTIME);
	uint64_t patience = deadline_after(NS_PER_SECOND);

	while (time_of_day(CLOCK_REALTIME_COARSE) < line && clock_now() < patience)
		poll_until(NULL, 0, deadline_after(NS_PER_MS));
	return line;
}

int learning_begin(struct container *container, const struct rootfs_plan *rootfs, struct error *err)
{
	const struct overlay_parts *overlay = rootfs->layer.overlay;
	struct writes_search search = {.tree = rootfs->path};
	struct text text;

	if (!rootfs->hardening->syscalls.learn || rootfs->overlaid)
		return 0;
	if (overlay && overlay->upper)
		search = (struct writes_search){.tree = overlay->upper, .lower = overlay->lower};
	search.since = draw_line();
	text = json_encode_text(container->runtime->arena, &writes_search_type, &search, NULL);
	return file_create(container->dir, SEARCH_FILE, text.data, text.length, 0600, err);
}

const struct writes_search *learning_search(const struct container *container)
{
	struct arena *arena = container->runtime->arena;
	struct writes_search *search = arena_new(arena, struct writes_search);
	struct error absent;

	if (json_decode_file(arena, container->dir, SEARCH_FILE, &writes_search_type, search,
			     &absent) < 0)
		return NULL;
	return search;
}
