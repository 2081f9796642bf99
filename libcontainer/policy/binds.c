/*
 * Which binds are dangerous. A remap does not protect bound files: through the idmap, container
 * root has root's rights on them.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "policy/steps.h"

/* File systems that are the kernel's controls, wherever they are mounted. */
static const char *const control_types[] = {
	"proc",	      "sysfs",	     "cgroup", "cgroup2",  "debugfs",  "tracefs",
	"securityfs", "bpf",	     "pstore", "configfs", "efivarfs", "selinuxfs",
	"fusectl",    "binfmt_misc", "nsfs",   "devpts",   "resctrl",
};

struct hazard {
	const char *point;
	const char *danger;
};

/* The host's mounts that would make a bind above them dangerous, sorted by their points. */
struct hazards {
	LIST_OF(struct hazard);
	bool known;
};

struct bind_judge {
	struct arena *arena;
	const struct host_facts *facts;
	struct hazards read_only, writable;
};

struct bind_judge *bind_judge_new(const struct pass *pass)
{
	struct bind_judge *judge = arena_new(pass->arena, struct bind_judge);

	*judge = (struct bind_judge){.arena = pass->arena, .facts = pass->facts};
	return judge;
}

/* How `path` offends a guard at `guarded`, in words that its name follows; or NULL. */
static const char *offence(const char *path, const char *guarded, unsigned rules, bool writable)
{
	const char *above = path_below(guarded, path);
	const char *below = path_below(path, guarded);

	if (above && (rules & GUARD_WHOLE))
		return *above ? "contains" : "is";
	if (below && (rules & GUARD_INSIDE))
		return "is part of";
	if (below && (rules & GUARD_CHILDREN) && !strchr(below, '/'))
		return "is at the top of";
	if (below && (rules & GUARD_DOT_NAMES) && below[0] == '.')
		return "is among the dot-files of";
	if ((above || below) && (rules & GUARD_WRITES) && writable)
		return "is writable and reaches";
	return NULL;
}

static const char *place_danger(const struct bind_judge *judge, const struct place *place,
				bool writable)
{
	FOR_EACH(guard, &judge->facts->guards) {
		const struct mount_entry *guarded = guard->place.mount;
		unsigned rules = guard->rules;
		const char *how = offence(place->path, guard->place.path,
					  rules & GUARD_OWN_FILES ? GUARD_WHOLE : rules, writable);

		if (!how && place->mount && guarded && place->mount->device == guarded->device)
			how = offence(place->inner_path, guard->place.inner_path, rules, writable);
		if (how)
			return arena_printf(judge->arena, "%s %s%s", how,
					    guard->name[0] == '/' ? "the host's " : "",
					    guard->name);
	}
	for (size_t i = 0; place->mount && i < ARRAY_SIZE(control_types); i++)
		if (text_equal(place->mount->type, control_types[i]))
			return arena_printf(judge->arena, "is on the kernel's %s file system",
					    control_types[i]);
	return NULL;
}

static int compare_points(const void *a, const void *b)
{
	return strcmp(((const struct hazard *)a)->point, ((const struct hazard *)b)->point);
}

/* Judges each of the host's mounts once, however many binds there are. */
static const struct hazards *hazards_for(struct bind_judge *judge, bool writable)
{
	struct hazards *hazards = writable ? &judge->writable : &judge->read_only;

	if (hazards->known)
		return hazards;
	hazards->known = true;
	FOR_EACH(entry, judge->facts->mounts) {
		struct place place = {entry->point, entry->id, entry, entry->root};
		const char *danger = place_danger(judge, &place, writable);

		if (danger)
			*list_add(judge->arena, hazards) = (struct hazard){entry->point, danger};
	}
	if (hazards->count)
		qsort(hazards->items, hazards->count, sizeof(*hazards->items), compare_points);
	return hazards;
}

static const char *submount_danger(struct bind_judge *judge, const char *path, bool writable)
{
	const struct hazards *hazards = hazards_for(judge, writable);
	const char *prefix = arena_printf(judge->arena, "%s/", path);
	size_t low = 0;
	size_t high = hazards->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(hazards->items[middle].point, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == hazards->count || !text_after(hazards->items[low].point, prefix))
		return NULL;
	return arena_printf(judge->arena, "has a mount at \"%.200s\" that %s",
			    hazards->items[low].point, hazards->items[low].danger);
}

const char *bind_danger(struct bind_judge *judge, const struct source_facts *source, bool recursive,
			bool writable)
{
	const char *danger;

	/* Whoever listens cannot be told from here, and a read-only mount stops no connect(). */
	if (S_ISSOCK(source->mode))
		return "is a socket of the host";
	danger = place_danger(judge, &source->place, writable);
	if (danger || !source->mode)
		return danger;
	if (!source->place.mount)
		return "lies outside the host's mount table";
	if (source->engine_socket)
		return arena_printf(judge->arena, "holds the socket %s", source->engine_socket);
	if (recursive && S_ISDIR(source->mode))
		return submount_danger(judge, source->place.path, writable);
	return NULL;
}
