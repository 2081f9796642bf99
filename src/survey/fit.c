#include "survey/fit.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/number.h"
#include "layer/writes_advice.h"
#include "policy/refusals.h"
#include "policy/values.h"
#include "survey/apart.h"
#include "survey/observe.h"

#define MAX_OF_A_KIND 20
#define MILDEST "compat"

/* Each has every layer of the one before. "ephemeral" loses writes, which only a user can accept.
 */
static const char *const ladder[] = {"persistent", "hardened", "untrusted"};

/* One container, as far as it has been seen. */
struct evidence {
	struct subject subject;
	struct finding finding;
	struct writes writes;
	const char *hidden_writes; /* why they cannot be seen, or NULL */
	struct misfit remap;	   /* what stands in the way of a remap */
};

/* One policy, held against it. */
struct fitting {
	struct arena *arena;
	const struct evidence *evidence;
	struct policy policy;
	struct spec spec; /* hardened */
	struct misfit misfit;
	struct advice advice;
	bool beyond_advice;
	size_t of_kind[OBSTACLE_UNKNOWN + 1];
};

static void obstruct(struct fitting *fitting, struct obstacle obstacle)
{
	if (++fitting->of_kind[obstacle.kind] <= MAX_OF_A_KIND)
		*list_add(fitting->arena, &fitting->misfit.obstacles) = obstacle;
	fitting->beyond_advice |=
		obstacle.kind == OBSTACLE_UNKNOWN || obstacle.kind == OBSTACLE_JOB;
}

#define obstruct_printf(fitting, kind, path, ...)                                                  \
	obstruct(fitting,                                                                          \
		 (struct obstacle){kind, arena_printf((fitting)->arena, __VA_ARGS__), path})

static int check_refusals(struct fitting *fitting, struct error *err)
{
	const struct subject *subject = &fitting->evidence->subject;
	const struct runtime_paths paths = {subject->runtime->root, subject->runtime->audit_log,
					    subject->running->bundle};
	struct arena *arena = fitting->arena;
	struct policy settled = fitting->policy;
	struct changes changes = {0};

	settled.mounts.search_names = 1; /* that search takes long, and refuses nothing */
	policy_settle(arena, &fitting->spec, &settled, &changes);
	if (harden_config(arena, &subject->runtime->host, &paths, &settled, &fitting->spec,
			  &(struct hardening){0}, &changes, err) == 0)
		return 0;
	FOR_EACH(change, &changes)
		if (change->refused)
			obstruct_printf(fitting, OBSTACLE_REFUSAL, NULL, "it refuses %s%s%s",
					change->what, change->instead ? "; " : "",
					change->instead ?: "");
	fitting->beyond_advice |= !refusals_advice(arena, &changes, &fitting->advice);
	return fitting->of_kind[OBSTACLE_REFUSAL] ? 0 : -1;
}

static void check_volumes(struct fitting *fitting)
{
	FOR_EACH(obstacle, &fitting->evidence->remap.obstacles) {
		obstruct(fitting, *obstacle);
		advice_set(fitting->arena, &fitting->advice, "remap", "false", NULL);
	}
}

static void check_writes(struct fitting *fitting)
{
	const struct writes *writes = &fitting->evidence->writes;
	struct arena *arena = fitting->arena;
	const struct writes needed = writes_needed(arena, writes, &fitting->policy);
	const struct opening *room;

	if (fitting->evidence->hidden_writes)
		obstruct_printf(fitting, OBSTACLE_UNKNOWN, NULL, "its writes cannot be seen: %s",
				fitting->evidence->hidden_writes);
	if (writes->cut)
		obstruct_printf(fitting, OBSTACLE_UNKNOWN, NULL,
				"its layer is too large or too deep to be searched whole");
	FOR_EACH(place, &needed.places)
		if (place->files)
			obstruct_printf(fitting, OBSTACLE_WRITE, place->path,
					"it wrote %s in \"%.300s\" (files: %" PRIu64
					", KiB: %" PRIu64 ")%s",
					written_describe(arena, place), place->path, place->files,
					place->bytes / KIB,
					place->kinds & WRITTEN_DATA ? "; data belongs on a volume"
								    : "");
		else
			obstruct_printf(
				fitting, OBSTACLE_WRITE, place->path, "it %s \"%.300s\"",
				fitting->evidence->subject.current &&
						fitting->evidence->subject.current->rootfs ==
							ROOTFS_READ_ONLY
					? "has scratch space in"
					: "changed",
				place->path);
	writes_advise(arena, writes, &fitting->policy, &fitting->advice);
	room = advice_find(&fitting->advice, "scratch.size");
	if (room)
		obstruct_printf(fitting, OBSTACLE_SCRATCH, NULL,
				"its files need %s of scratch space, and would get %s", room->value,
				format_size(arena, fitting->policy.scratch.bytes));
}

static void check_processes(struct fitting *fitting)
{
	const struct finding *finding = &fitting->evidence->finding;
	const uint64_t most = MAX(finding->processes.value, finding->peak_processes.value);
	const int64_t limit = fitting->spec.platform.resources.pids.limit.value;
	const char *enough = arena_printf(fitting->arena, "%" PRIu64, 2 * most);

	if (limit <= 0 || most <= (uint64_t)limit)
		return;
	obstruct_printf(fitting, OBSTACLE_PROCESSES, NULL,
			"it has had %" PRIu64 " processes and threads, and would get %" PRId64,
			most, limit);
	advice_set(fitting->arena, &fitting->advice, "pids.default", enough, NULL);
	if (2 * most > fitting->policy.pids.max)
		advice_set(fitting->arena, &fitting->advice, "pids.max", enough, NULL);
}

static void check_abi(struct fitting *fitting)
{
	if (!observe_32bit(fitting->arena, &fitting->evidence->subject))
		return;
	obstruct(fitting, (struct obstacle){OBSTACLE_ABI, "it runs a 32-bit program"});
	advice_set(fitting->arena, &fitting->advice, "seccomp.allow_32bit", "true", NULL);
	advice_list(fitting->arena, &fitting->advice, "seccomp.allow", "socketcall", NULL);
}

/* No container that is still running has shown that it can do with a deadline. */
static void check_deadline(struct fitting *fitting)
{
	const struct policy *current = fitting->evidence->subject.current;

	if (fitting->policy.deadline_ms &&
	    !(current && text_equal(current->name, fitting->policy.name)))
		obstruct_printf(
			fitting, OBSTACLE_JOB, NULL,
			"it is for jobs that end within %s, and need neither root nor a network",
			format_duration(fitting->arena, fitting->policy.deadline_ms));
}

static int try_policy(struct fitting *fitting, struct error *err)
{
	struct arena *arena = fitting->arena;

	if (policy_load(arena, fitting->misfit.policy, &fitting->policy, err) < 0 ||
	    spec_load(arena, fitting->evidence->subject.running->bundle, &fitting->spec, err) < 0 ||
	    check_refusals(fitting, err) < 0)
		return -1;
	check_volumes(fitting);
	if (fitting->policy.rootfs != ROOTFS_AS_CONFIGURED)
		check_writes(fitting);
	check_processes(fitting);
	check_abi(fitting);
	check_deadline(fitting);
	for (const struct named_value *kind = obstacle_kinds; kind->name; kind++)
		if (fitting->of_kind[kind->value] > MAX_OF_A_KIND)
			*list_add(arena, &fitting->misfit.obstacles) = (struct obstacle){
				kind->value,
				arena_printf(arena, "and %zu more of the kind \"%s\"",
					     fitting->of_kind[kind->value] - MAX_OF_A_KIND,
					     kind->name)};
	if (!fitting->beyond_advice && fitting->of_kind[OBSTACLE_WRITE] <= MAX_OF_A_KIND)
		fitting->misfit.own_policy =
			advice_policy(arena, &fitting->policy, &fitting->advice, NULL);
	return 0;
}

static int judge(struct arena *arena, const void *context, void *result, struct error *err)
{
	struct evidence evidence = *(const struct evidence *)context;
	struct finding *finding = &evidence.finding;
	struct spec spec;

	if (spec_load(arena, evidence.subject.running->bundle, &spec, err) < 0)
		return -1;
	observe_names(arena, &evidence.subject, &spec, finding);
	observe_processes(arena, &evidence.subject, finding);
	observe_volumes(arena, &evidence.subject, &evidence.remap, &finding->notes);
	finding->policy = MILDEST;
	for (size_t i = 0; i < ARRAY_SIZE(ladder); i++) {
		struct fitting fitting = {arena, &evidence, .misfit.policy = ladder[i]};

		if (try_policy(&fitting, err) < 0)
			return -1;
		if (fitting.misfit.obstacles.count)
			*list_add(arena, &finding->stricter) = fitting.misfit;
		else if (!finding->stricter.count)
			finding->policy = ladder[i];
	}
	*(struct finding *)result = *finding;
	return 0;
}

static int find_writes(struct arena *arena, const void *subject, void *writes, struct error *err)
{
	return observe_writes(arena, subject, writes, err);
}

static const struct policy *current_policy(struct arena *arena, const char *runtime)
{
	struct policy *policy = arena_new(arena, struct policy);
	struct settings settings;
	struct error unknown;

	if (!runtime || !(text_equal(runtime, "redoubt") || text_after(runtime, "redoubt-")) ||
	    settings_load(arena, &settings, &unknown) < 0 ||
	    policy_select(arena, NULL, runtime, &settings, policy, &unknown) < 0)
		return NULL;
	return policy;
}

struct finding fit_container(struct runtime *runtime, const struct running *running)
{
	AUTO_FREE struct arena scratch = {0};
	struct evidence evidence = {
		.subject = {runtime, running, current_policy(&scratch, running->runtime)},
		.finding = {running->engine, running->id, running->name,
			    .runtime = running->runtime},
	};
	struct finding finding = {0};
	struct error hidden, err;

	if (apart_run(&scratch, &(struct apart_task){find_writes, &evidence.subject, &writes_type},
		      &evidence.writes, &hidden) < 0) {
		evidence.writes = (struct writes){0};
		evidence.hidden_writes = hidden.text;
	}
	if (apart_run(runtime->arena, &(struct apart_task){judge, &evidence, &finding_type},
		      &finding, &err) == 0)
		return finding;
	evidence.finding.error = arena_strdup(runtime->arena, err.text);
	return evidence.finding;
}

static size_t rank(const char *policy)
{
	for (size_t i = 0; i < ARRAY_SIZE(ladder); i++)
		if (text_equal(policy, ladder[i]))
			return i + 2;
	return policy != NULL;
}

const char *fit_milder(const char *one, const char *other)
{
	return rank(one) < rank(other) ? one : other;
}
