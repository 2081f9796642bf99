#include "policy/binds.h"

#include "base/path.h"
#include "policy/contents.h"
#include "policy/wildcards.h"

/* File systems that are the kernel's controls, wherever they are mounted. */
static const char *const control_types[] = {
	"proc",	      "sysfs",	     "cgroup", "cgroup2",  "debugfs",  "tracefs",
	"securityfs", "bpf",	     "pstore", "configfs", "efivarfs", "selinuxfs",
	"fusectl",    "binfmt_misc", "nsfs",   "devpts",   "resctrl",
};

/* Each of the host's mounts is judged once, however many binds lie above it. */
struct mount_verdict {
	bool known;
	const char *danger;
};

struct bind_judge {
	struct arena *arena;
	const struct host_facts *facts;
	struct mount_verdict *read_only, *writable;
};

/* One question to the guards. */
struct inquiry {
	struct arena *arena;
	struct bind_use use;
	bool is_file;
};

struct bind_judge *bind_judge_new(struct arena *arena, const struct host_facts *facts)
{
	struct bind_judge *judge = arena_new(arena, struct bind_judge);
	size_t count = facts->mounts->count + 1;

	*judge = (struct bind_judge){arena, facts,
				     arena_array(arena, count, sizeof(struct mount_verdict)),
				     arena_array(arena, count, sizeof(struct mount_verdict))};
	return judge;
}

/* How a source offends these rules, in words that the guarded path follows; or NULL. */
static const char *offence(const struct inquiry *inquiry, enum relation relation, unsigned rules)
{
	bool has_all = relation == ABOVE || relation == SAME;

	if (rules & GUARD_BINDS_ONLY && inquiry->use.as_rootfs)
		return NULL;
	if (has_all && (rules & GUARD_WHOLE || (rules & GUARD_PROGRAM && inquiry->use.as_rootfs)))
		return relation == SAME ? "is" : "contains";
	if (relation == SAME && rules & GUARD_FILE && inquiry->is_file)
		return "is one of";
	if (relation == BELOW && rules & GUARD_INSIDE)
		return "is part of";
	if (inquiry->use.writable && ((relation != APART && rules & GUARD_WRITES) ||
				      (has_all && rules & GUARD_WRITES_WHOLE)))
		return "is writable and reaches";
	return NULL;
}

/* `rest` is the source's path below `top`. */
static const char *part_danger(const struct inquiry *inquiry, const struct named_value *parts,
			       const char *top, const char *rest)
{
	for (; parts && parts->name; parts++) {
		for (const char *pattern = parts->name; *pattern; pattern += *pattern == ' ') {
			enum relation relation = relate_to_pattern(rest, pattern);
			const char *how = offence(inquiry, relation, (unsigned)parts->value);
			int length = (int)strcspn(pattern, " ");

			if (parts->value & GUARD_BUT_READABLE && relation >= SAME &&
			    !inquiry->use.writable)
				return NULL;
			if (how)
				return arena_printf(inquiry->arena, "%s the host's %s/%.*s",
						    text_equal(how, "contains") ? "may hold" : how,
						    top[1] ? top : "", length, pattern);
			pattern += length;
		}
	}
	return NULL;
}

/* `path` and `guarded` are the source's and the guard's, both on the host or in one file system. */
static const char *guard_danger(const struct inquiry *inquiry, const struct guard *guard,
				unsigned rules, const char *path, const char *guarded)
{
	const char *rest = path_below(path, guarded);
	const char *name = guard->name;
	const char *how;

	if (!rest && !path_below(guarded, path))
		return NULL;
	if (rest && *rest && rules & GUARD_EACH_CHILD) {
		int length = (int)strcspn(rest, "/");

		name = arena_printf(inquiry->arena, "%s/%.*s", name, length, rest);
		rest += length + (rest[length] == '/');
	}
	how = offence(inquiry, !rest ? ABOVE : *rest ? BELOW : SAME, rules);
	if (!how && rest && rules & GUARD_CHILDREN && !strchr(rest, '/'))
		how = "is at the top of";
	if (how)
		return arena_printf(inquiry->arena, "%s %s%s", how,
				    name[0] == '/' ? "the host's " : "", name);
	return part_danger(inquiry, guard->parts, name, rest ?: "");
}

static const char *place_danger(const struct inquiry *inquiry, const struct guards *guards,
				const struct place *place)
{
	FOR_EACH(guard, guards) {
		const struct place *guarded = &guard->place;
		const char *danger = guard_danger(
			inquiry, guard, guard->rules & GUARD_OWN_FILES ? GUARD_WHOLE : guard->rules,
			place->path, guarded->path);

		if (!danger && place->mount && guarded->mount &&
		    place->mount->device == guarded->mount->device)
			danger = guard_danger(inquiry, guard, guard->rules, place->inner_path,
					      guarded->inner_path);
		if (danger)
			return danger;
	}
	for (size_t i = 0; place->mount && i < ARRAY_SIZE(control_types); i++)
		if (text_equal(place->mount->type, control_types[i]))
			return arena_printf(inquiry->arena, "is on the kernel's %s file system",
					    control_types[i]);
	return NULL;
}

/* A guarded file may be a link to elsewhere, as on a host whose /etc is assembled from links. */
static const char *spelling_danger(const struct inquiry *inquiry, const struct guards *guards,
				   const char *given)
{
	FOR_EACH(guard, guards) {
		const char *danger =
			guard->name[0] == '/'
				? guard_danger(inquiry, guard,
					       guard->rules & (GUARD_EACH_CHILD | GUARD_INSIDE),
					       given, guard->name)
				: NULL;

		if (danger)
			return danger;
	}
	return NULL;
}

static const char *submount_danger(struct bind_judge *judge, const char *path, bool writable)
{
	const struct inquiry inquiry = {judge->arena, {.writable = writable}};
	struct mount_verdict *verdicts = writable ? judge->writable : judge->read_only;

	FOR_EACH(entry, judge->facts->mounts) {
		struct mount_verdict *verdict = &verdicts[entry - judge->facts->mounts->items];
		const struct place place = place_of_mount(entry);
		const char *rest = path_below(entry->point, path);

		if (!rest || !*rest)
			continue;
		if (!verdict->known)
			*verdict = (struct mount_verdict){
				true, place_danger(&inquiry, &judge->facts->guards, &place)};
		if (verdict->danger)
			return arena_printf(judge->arena, "has a mount at \"%.200s\" that %s",
					    entry->point, verdict->danger);
	}
	return NULL;
}

const char *bind_danger(struct bind_judge *judge, const struct source_facts *source,
			struct bind_use use)
{
	const struct inquiry inquiry = {judge->arena, use, source->mode && !S_ISDIR(source->mode)};
	const struct guards *guards = &judge->facts->guards;
	const char *danger;

	/* With a second link, it could be any socket under a harmless name. */
	if (S_ISSOCK(source->mode) &&
	    (source->links > 1 || !is_database_socket(source->place.path)))
		return "is a socket of the host";
	danger = place_danger(&inquiry, guards, &source->place);
	if (!danger && !text_equal(source->given, source->place.path) &&
	    !path_below(source->given, "/proc"))
		danger = spelling_danger(&inquiry, guards, source->given);
	if (danger || !source->mode)
		return danger;
	if (!source->place.mount && !use.as_rootfs)
		return "lies outside the host's mount table";
	if (source->owner == JOB_STORE_OWNER)
		return "is part of the job store";
	if (source->holds)
		return arena_printf(judge->arena, "holds %s", source->holds);
	if (use.recursive && S_ISDIR(source->mode))
		return submount_danger(judge, source->place.path, use.writable);
	return NULL;
}

static bool is_listed(const struct strings *list, const char *path)
{
	FOR_EACH(top, list) {
		/* Listed paths are not resolved: whoever could swap one for a link would choose. */
		const char *real = path_below(*top, "/var/run") ? *top + strlen("/var") : *top;

		if (path_below(path, *top) || path_below(path, real))
			return true;
	}
	return false;
}

bool bind_is_allowed(const struct policy *policy, const char *path, bool writable)
{
	return is_listed(&policy->mounts.allow_writable, path) ||
	       (!writable && is_listed(&policy->mounts.allow_read_only, path));
}
