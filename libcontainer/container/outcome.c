#include "container/outcome.h"

#include "base/clock.h"
#include "base/log.h"
#include "cgroup/control.h"
#include "container/audit.h"
#include "container/engine_name.h"
#include "container/keeping.h"
#include "container/learning.h"
#include "keeper/attempts.h"
#include "state/history.h"
#include "state/roots.h"

static const struct json_field bound_fields[] = {
	JSON_FIELD(struct bound, value, "value", json_u64),
	JSON_FIELD(struct bound, is_policys, "by_policy", json_bool),
	{0},
};
static const struct json_type bound_type = JSON_STRUCT(struct bound, bound_fields);
static const struct json_type writes_pointer = JSON_POINTER(writes_type);
static const struct json_type version_type = JSON_INTEGER(uint32_t, 1, OUTCOME_VERSION);

static const struct json_field outcome_fields[] = {
	JSON_FIELD(struct outcome, version, "version", version_type, JSON_REQUIRED),
	JSON_FIELD(struct outcome, id, "id", json_string, JSON_REQUIRED),
	JSON_FIELD(struct outcome, root, "root", json_string, JSON_REQUIRED),
	JSON_FIELD(struct outcome, name, "name", json_string),
	JSON_FIELD(struct outcome, program, "program", json_string),
	JSON_FIELD(struct outcome, created, "created", json_string, JSON_REQUIRED),
	JSON_FIELD(struct outcome, removed, "removed", json_string, JSON_REQUIRED),
	JSON_FIELD(struct outcome, verdict, "verdict", json_string),
	JSON_FIELD(struct outcome, error, "error", json_string),
	JSON_FIELD(struct outcome, wait_status, "wait_status", json_optional_u32),
	JSON_FIELD(struct outcome, usage, "usage", usage_type),
	JSON_FIELD(struct outcome, pids, "pids", bound_type),
	JSON_FIELD(struct outcome, memory, "memory", bound_type),
	JSON_FIELD(struct outcome, keeper_lost, "keeper_lost", json_bool),
	JSON_FIELD(struct outcome, policy, "policy", policy_type, JSON_REQUIRED),
	JSON_FIELD(struct outcome, layers, "layers", hardening_type),
	JSON_FIELD(struct outcome, uid_mappings, "uid_mappings", id_mappings_type),
	JSON_FIELD(struct outcome, gid_mappings, "gid_mappings", id_mappings_type),
	JSON_FIELD(struct outcome, changes, "changes", changes_type),
	JSON_FIELD(struct outcome, is_abridged, "abridged", json_bool),
	JSON_FIELD(struct outcome, writes, "writes", writes_pointer),
	JSON_FIELD(struct outcome, layer, "layer", json_string),
	{0},
};
static const struct json_type outcome_type = JSON_STRUCT(struct outcome, outcome_fields);

static struct outcome describe(const struct container *container)
{
	const struct blueprint *blueprint = container->blueprint;
	const struct process *process = blueprint->spec.process;
	struct arena *arena = container->runtime->arena;
	struct outcome outcome = {
		.version = OUTCOME_VERSION,
		.id = container->id,
		.root = container->runtime->root,
		.name = engine_name(arena, &blueprint->spec, container->id),
		.created = container->summary.created ?: clock_timestamp(arena),
		.policy = blueprint->policy,
		.layers = blueprint->hardening,
		.uid_mappings = blueprint->uid_mappings,
		.gid_mappings = blueprint->gid_mappings,
	};

	if (process && process->args.count)
		outcome.program = arena_printf(arena, "%.200s", process->args.items[0]);
	FOR_EACH(change, &blueprint->changes)
		*list_add(arena, &outcome.changes) = *change;
	FOR_EACH(note, &container->summary.notes)
		*list_add(arena, &outcome.changes) = *note;
	return outcome;
}

static bool has_changed(const struct changes *changes, const char *group)
{
	FOR_EACH(change, changes)
		if (text_after(change->setting, group))
			return true;
	return false;
}

/* The record does not follow `update`, so a limit that was reached is read from the cgroup. */
static void renew(const struct container *container, const char *controller, const char *file,
		  struct bound *bound)
{
	const struct cgroup_directory *directory =
		cgroup_directory(&container->summary.cgroup, controller);
	struct error gone;
	uint64_t now;

	if (directory && control_read_number(directory->path, file, NULL, &now, &gone) == 0 &&
	    now != bound->value)
		*bound = (struct bound){now < INT64_MAX / 2 ? now : 0};
}

static void find_bounds(const struct container *container, struct outcome *outcome)
{
	const struct resources *resources = &container->blueprint->spec.platform.resources;
	const struct policy *policy = &outcome->policy;
	uint64_t memory = resources->memory.limit.value > 0 ? resources->memory.limit.value : 0;
	bool unified = container->summary.cgroup.layout == CGROUP_V2;

	outcome->pids =
		(struct bound){resources->pids.limit.value > 0 ? resources->pids.limit.value : 0,
			       has_changed(&outcome->changes, "pids.")};
	outcome->memory =
		(struct bound){memory, has_changed(&outcome->changes, "memory.default") &&
					       memory == (policy->memory.fallback.bytes
								  ?: policy->memory.max.bytes)};
	if (strings_contain(&outcome->usage.limits_hit, "pids"))
		renew(container, "pids", "pids.max", &outcome->pids);
	if (strings_contain(&outcome->usage.limits_hit, "memory"))
		renew(container, "memory", unified ? "memory.max" : "memory.limit_in_bytes",
		      &outcome->memory);
}

static void find_writes(const struct container *container, struct outcome *outcome)
{
	const struct writes_search *search = learning_search(container);
	struct arena *arena = container->runtime->arena;
	struct writes *writes = arena_new(arena, struct writes);
	struct error err;

	if (!search)
		return;
	if (writes_find(arena, search, writes, &err) < 0) {
		log_warning("the container's writes are not known: %s", err.text);
		return;
	}
	attempts_read(arena, container->dir, writes);
	outcome->writes = writes;
	outcome->layer = search->lower.count ? search->tree : NULL;
}

/* A keeper that has yet to adopt its container takes a visit for its creator's death. */
static struct outcome observe(struct container *container, enum container_status status)
{
	struct outcome outcome = describe(container);
	bool has_ended = status == CONTAINER_STOPPED;
	const struct tally *tally;

	outcome.status = container_status_name(status);
	if (!container->summary.pid)
		return outcome;
	tally = has_ended ? container_tally(container) : keeping_peek(container);
	usage_read(container->runtime->arena, &container->summary.cgroup, tally, &outcome.usage);
	outcome.keeper_lost = tally && tally->lapsed;
	find_bounds(container, &outcome);
	if (outcome.layers.syscalls.learn)
		find_writes(container, &outcome);
	if (has_ended) {
		outcome.wait_status = usage_wait_status(container->wait_status, tally);
		outcome.verdict = usage_verdict(&outcome.usage, outcome.wait_status, tally);
	}
	return outcome;
}

int outcome_read(struct container *container, struct outcome *outcome, struct error *err)
{
	int status = container_blueprint(container, err) ? container_status(container, err) : -1;

	if (status < 0)
		return -1;
	*outcome = observe(container, (enum container_status)status);
	return 0;
}

int outcome_recall(struct runtime *runtime, struct outcomes *outcomes, struct error *err)
{
	const char *shared = host_shared_directory(&runtime->host);
	struct strings entries = {0};

	if (shared && history_read(runtime->arena, shared, &entries, err) < 0)
		return -1;
	FOR_EACH(entry, &entries) {
		struct outcome outcome = {.status = container_status_name(CONTAINER_STOPPED)};

		if (json_decode_text(runtime->arena, *entry, strlen(*entry), &outcome_type,
				     &outcome, err) == 0 &&
		    outcome.policy.name)
			*list_add(runtime->arena, outcomes) = outcome;
	}
	return 0;
}

bool outcome_is_refusal(const struct outcome *outcome)
{
	FOR_EACH(change, &outcome->changes)
		if (change->refused)
			return true;
	return false;
}

static bool had_trouble(const struct outcome *outcome)
{
	return outcome->usage.denied_syscalls.count || outcome->usage.limits_hit.count ||
	       outcome->keeper_lost || outcome->error || outcome_is_refusal(outcome);
}

int outcome_prepare(struct container *container, const struct rootfs_plan *rootfs,
		    struct error *err)
{
	const char *shared = host_shared_directory(&container->runtime->host);

	if (shared)
		roots_note(shared, container->runtime->root);
	return learning_begin(container, rootfs, err);
}

static bool drop_notes(struct changes *changes)
{
	size_t before = changes->count;

	changes->count = 0;
	for (size_t i = 0; i < before; i++)
		if (changes->items[i].refused)
			changes->items[changes->count++] = changes->items[i];
	return changes->count < before;
}

/* Leaves out what tells least of what went wrong. False where nothing is left to do without. */
static bool abridge(struct outcome *outcome)
{
	outcome->is_abridged = true;
	if (drop_notes(&outcome->changes))
		return true;
	if (outcome->changes.count > 1) {
		outcome->changes.count /= 2;
	} else if (outcome->writes &&
		   outcome->writes->places.count + outcome->writes->moves.count) {
		outcome->writes->places.count /= 2;
		outcome->writes->moves.count /= 2;
		outcome->writes->cut = true;
	} else if (outcome->usage.calls.count > DENIALS_MAX / 4) {
		outcome->usage.calls.count /= 2;
	} else if (outcome->policy.version) {
		outcome->policy = (struct policy){.name = outcome->policy.name};
		outcome->layers =
			(struct hardening){.syscalls.learn = outcome->layers.syscalls.learn};
		outcome->uid_mappings = outcome->gid_mappings = (struct id_mappings){0};
	} else {
		return false;
	}
	return true;
}

static void remember(const struct container *container, struct outcome *outcome)
{
	const char *shared = host_shared_directory(&container->runtime->host);
	enum history_ring ring = had_trouble(outcome) ? HISTORY_TROUBLED : HISTORY_QUIET;
	AUTO_FREE struct arena arena = {0};
	struct text entry;
	struct error err;

	if (outcome->writes)
		ring = HISTORY_LEARNED;
	outcome->removed = clock_timestamp(&arena);
	do
		entry = json_encode_text(&arena, &outcome_type, outcome, NULL);
	while (entry.length > history_entry_bytes(ring) && abridge(outcome));
	if (shared && history_add(shared, ring, &entry, &err) < 0)
		log_debug("keep %s in the history: %s", container->id, err.text);
}

void outcome_keep(struct container *container)
{
	struct outcome outcome;
	struct error unreadable;

	if (!container->summary.pid || !container_blueprint(container, &unreadable) ||
	    container->blueprint->transient)
		return;
	outcome = observe(container, CONTAINER_STOPPED);
	remember(container, &outcome);
}

int outcome_keep_failure(struct container *container, const struct container_request *request,
			 const struct error *failure)
{
	struct blueprint *blueprint = container->blueprint;
	struct outcome outcome;
	struct error err;

	if (request->transient || failure->code == EEXIST)
		return -1;
	blueprint->spec = *request->spec;
	blueprint->policy = *request->policy;
	blueprint->audit_log = container->runtime->audit_log;
	container->summary.created = NULL; /* it is newer than what its undoing may have kept */
	outcome = describe(container);
	outcome.usage.denied_calls.set = true;
	outcome.verdict = outcome_is_refusal(&outcome) ? "refused" : "failed";
	if (!outcome_is_refusal(&outcome))
		outcome.error = failure->text;
	else if (container_audit_refusal(container, &err) < 0)
		log_warning("%s", err.text);
	remember(container, &outcome);
	return -1;
}
