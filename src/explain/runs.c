#include "explain/runs.h"

#include <limits.h>
#include <stdlib.h>

#include "container/engine_name.h"
#include "policy/engines.h"
#include "state/roots.h"

enum { MOST_NAMED = 5, SHORT_ID = 12 };

struct lookup {
	struct invocation *call;
	const char *prefix; /* or a whole name */
	struct outcomes runs;
	struct error unreadable; /* the last such container's; the code is 0 for none */
	bool named_is_unreadable;
};

static bool has_name(struct container *container, const char *name)
{
	struct error unreadable;

	return container_blueprint(container, &unreadable) &&
	       text_equal(engine_name(container->runtime->arena, &container->blueprint->spec,
				      container->id),
			  name);
}

/* As much of an id as engines show is taken for one, and spares a look at every container. */
static bool could_be_name(const char *text)
{
	return strlen(text) < SHORT_ID || text[strspn(text, "0123456789abcdef")];
}

static void look_under(struct lookup *search, const char *root)
{
	struct runtime *runtime =
		arena_copy(search->call->arena, &search->call->runtime, sizeof(*runtime));
	struct strings ids = {0};
	struct error err;

	runtime->root = root;
	if (container_list(runtime, &ids, &err) < 0 && err.code != ENOENT)
		search->unreadable = err;
	FOR_EACH(id, &ids) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		const bool has_prefix = text_after(*id, search->prefix);
		struct outcome outcome;
		bool is_sound;

		if (!has_prefix && !could_be_name(search->prefix))
			continue;
		is_sound = container_open(runtime, *id, CONTAINER_READ, &container, &err) == 0 &&
			   container_check_record(&container, &err) == 0;
		if (!has_prefix && !(is_sound && has_name(&container, search->prefix)))
			continue;
		if (is_sound && outcome_read(&container, &outcome, &err) == 0) {
			*list_add(runtime->arena, &search->runs) = outcome;
		} else if (err.code != CONTAINER_UNKNOWN && container.dir >= 0) {
			search->unreadable = err;
			search->named_is_unreadable |= text_equal(*id, search->prefix);
		}
	}
}

static bool is_same_container(const struct outcome *a, const struct outcome *b)
{
	return text_equal(a->id, b->id) && text_equal(a->root, b->root);
}

static int compare_runs(const void *left, const void *right)
{
	const struct outcome *a = left, *b = right;
	int order = strcmp(a->created, b->created);

	return order ? order : strcmp(a->removed ?: "~", b->removed ?: "~");
}

/* A `delete` that is tried again keeps the run again, by then without its cgroup's figures. */
static void sort_runs(struct outcomes *runs)
{
	size_t kept = 0;

	if (runs->items)
		qsort(runs->items, runs->count, sizeof(*runs->items), compare_runs);
	FOR_EACH(run, runs)
		if (!kept || !is_same_container(run, &runs->items[kept - 1]) ||
		    !text_equal(run->created, runs->items[kept - 1].created))
			runs->items[kept++] = *run;
	runs->count = kept;
}

/* One root has several spellings: Docker names /var/run/docker, and /var/run is a link. */
static const char *resolved(struct arena *arena, const char *root)
{
	char path[PATH_MAX];

	return realpath(root, path) ? arena_strdup(arena, path) : root;
}

static int gather(struct lookup *search, struct error *err)
{
	struct invocation *call = search->call;
	const char *shared = host_shared_directory(&call->runtime.host);
	struct outcomes history = {0};
	const char *given = resolved(call->arena, call->runtime.root);
	struct strings roots = {0}, searched = {0};

	strings_add(call->arena, &roots, given);
	if (shared && !call->root_was_given)
		roots_find(call->arena, shared, &roots);
	FOR_EACH(root, &roots) {
		*root = resolved(call->arena, *root);
		if (!strings_contain(&searched, *root))
			look_under(search, *root);
		strings_add(call->arena, &searched, *root);
	}

	/* Afterwards, so that a container that is being deleted is met in one place or the other.
	 */
	if (outcome_recall(&call->runtime, &history, err) < 0)
		return -1;
	FOR_EACH(run, &history) {
		if (!text_after(run->id, search->prefix) &&
		    !(could_be_name(search->prefix) && text_equal(run->name, search->prefix)))
			continue;
		run->root = resolved(call->arena, run->root);
		if (!call->root_was_given || text_equal(run->root, given))
			*list_add(call->arena, &search->runs) = *run;
	}
	sort_runs(&search->runs);
	return 0;
}

int runs_find_all(struct invocation *call, struct outcomes *runs, struct error *err)
{
	struct lookup search = {call, ""};

	if (gather(&search, err) < 0)
		return -1;
	*runs = search.runs;
	return 0;
}

static int fail_unknown(const struct lookup *search, struct error *err)
{
	if (search->unreadable.code) {
		*err = search->unreadable;
		return -1;
	}
	return fail_code(
		err, CONTAINER_UNKNOWN,
		"container does not exist: \"%.200s\" is no name and begins no id among redoubt's "
		"containers or in its history%s; \"explain --list\" shows those",
		search->prefix,
		search->call->runtime.host.uid ? " (for an engine of root's, use sudo)" : "");
}

/* A whole id goes before a prefix. Of several containers with one id, one that exists is meant. */
static const struct outcome *choose(const struct lookup *search, struct error *err)
{
	struct arena *arena = search->call->arena;
	const struct outcome *chosen = NULL;
	struct strings ids = {0}, roots = {0};
	bool is_whole = false;

	FOR_EACH(run, &search->runs)
		is_whole |= text_equal(run->id, search->prefix);
	FOR_EACH(run, &search->runs) {
		if (is_whole && !text_equal(run->id, search->prefix))
			continue;
		if (!strings_contain(&ids, run->id) && ids.count < MOST_NAMED)
			strings_add(arena, &ids, run->id);
		if (!run->removed)
			strings_add(arena, &roots, run->root);
		if (!run->removed || !roots.count)
			chosen = run;
	}
	if (ids.count > 1)
		error_set(err, EINVAL,
			  "\"%.200s\" names or begins the ids of several containers, such as %s; "
			  "\"explain --list\" tells them apart",
			  search->prefix, text_join(arena, &ids, ", "));
	else if (roots.count > 1)
		error_set(err, EINVAL,
			  "there is a container %s under each of %s; choose with --root",
			  chosen->id, text_join(arena, &roots, ", "));
	return ids.count > 1 || roots.count > 1 ? NULL : chosen;
}

/* An engine gives a name to one container at a time. NULL if it could also be something else. */
static const struct outcome *holder_of_name(const struct lookup *search)
{
	const struct outcome *holder = search->runs.items;

	FOR_EACH(run, &search->runs) {
		if (text_after(run->id, search->prefix) || !text_equal(run->root, holder->root))
			return NULL;
		if (!run->removed || holder->removed)
			holder = run;
	}
	return holder;
}

int runs_find(struct invocation *call, const char *prefix, struct outcomes *runs, struct error *err)
{
	const char *scheme_end = strstr(prefix, "://"); /* Kubernetes writes "containerd://ID" */
	struct lookup search = {call, scheme_end ? scheme_end + strlen("://") : prefix};
	const struct outcome *chosen;

	if (!*search.prefix)
		return fail(err, "container id cannot be empty");
	if (gather(&search, err) < 0)
		return -1;
	if (!search.runs.count || search.named_is_unreadable)
		return fail_unknown(&search, err);
	chosen = holder_of_name(&search);
	if (chosen) /* some of its runs may have had another name */
		return runs_find(call, chosen->id, runs, err);
	chosen = choose(&search, err);
	if (!chosen)
		return -1;
	*runs = (struct outcomes){0};
	for (const struct outcome *run = search.runs.items; run <= chosen; run++)
		if (is_same_container(run, chosen))
			*list_add(call->arena, runs) = *run;
	return 0;
}

static const char *policy_of(struct arena *arena, const struct outcome *run)
{
	return json_encode_text(arena, &policy_type, &run->policy, NULL).data;
}

/* An id that a person chose may since have gone to another container. */
bool run_is_restart_of(const struct outcome *run, const struct outcome *earlier)
{
	AUTO_FREE struct arena arena = {0};

	return is_engines_id(run->id) &&
	       text_equal(policy_of(&arena, run), policy_of(&arena, earlier));
}
