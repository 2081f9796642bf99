#include "explain/suggest.h"

#include <inttypes.h>

#include "base/number.h"
#include "explain/call_lore.h"
#include "explain/diagnosis.h"
#include "explain/inherited.h"
#include "explain/runs.h"
#include "layer/writes_advice.h"

#define TARGET_POLICY "hardened" /* what a policy that learns compares with */

struct suggestion {
	struct arena *arena;
	struct policy base;
	struct advice advice;
	struct writes writes; /* of all runs */
	struct strings remarks;
};

static void add_remark(struct suggestion *all, const char *remark)
{
	if (!strings_contain(&all->remarks, remark))
		strings_add(all->arena, &all->remarks, remark);
}

#define remark(all, ...) add_remark(all, arena_printf((all)->arena, __VA_ARGS__))

/* Where two runs need different amounts, the larger one stands. */
static void merge(struct suggestion *all, const struct advice *advice)
{
	FOR_EACH(opening, advice) {
		const struct opening *known = advice_find(&all->advice, opening->key);
		uint64_t old, new;

		if (opening->listed)
			advice_list(all->arena, &all->advice, opening->key, opening->value,
				    opening->why);
		else if (!known || !parse_size(known->value, &old) ||
			 !parse_size(opening->value, &new) || new > old)
			advice_set(all->arena, &all->advice, opening->key, opening->value,
				   opening->why);
	}
}

static bool had_privilege(const struct outcome *run)
{
	FOR_EACH(call, &run->usage.calls)
		if (call->kind == DENIAL_WAIVED && call_lore(call->name)->needs == NEEDS_NESTING)
			return true;
	return !run->layers.remap;
}

static void learn_calls(struct suggestion *all, const struct outcome *run)
{
	FOR_EACH(call, &run->usage.calls) {
		if (call->kind < DENIAL_WAIVED)
			continue;
		if (call->is_32bit)
			advice_set(all->arena, &all->advice, "seccomp.allow_32bit", "true", NULL);
		if (call->kind == DENIAL_WAIVED_ABI)
			continue;
		if (call_lore(call->name)->needs == NEEDS_PRIVILEGE && !had_privilege(run)) {
			remark(all,
			       "note: %s stays shut: it was called, but cannot succeed for a "
			       "remapped root",
			       call->name);
			continue;
		}
		diagnosis_open_call(all->arena, &all->base, call->name, &all->advice);
		if (call->error == ENOSYS)
			remark(all,
			       "note: most programs that try %s do without it, so try the "
			       "policy without that too",
			       call->name);
	}
}

/* Half as many again as at its peak, since no two runs are alike. */
static void learn_processes(struct suggestion *all, const struct outcome *run)
{
	const struct optional_u64 peak = run->usage.peak_pids;
	struct advice advice = {0};
	const char *count = arena_printf(all->arena, "%" PRIu64, peak.value + peak.value / 2);

	if (!peak.set)
		remark(all, "note: this host did not count the processes of %.12s", run->id);
	if (!run->pids.is_policys || peak.value <= all->base.pids.fallback)
		return;
	advice_set(all->arena, &advice, "pids.default", count, NULL);
	if (peak.value + peak.value / 2 > all->base.pids.max)
		advice_set(all->arena, &advice, "pids.max", count, NULL);
	merge(all, &advice);
}

/* What was denied even so did not keep the run from working, and is not opened. */
static void learn_from(struct suggestion *all, const struct outcome *run, struct writes *writes)
{
	struct outcome limited = *run;
	struct diagnosis found;

	limited.usage.calls.count = 0;
	found = diagnosis_of(all->arena, &limited);
	merge(all, &found.advice);
	FOR_EACH(sentence, &found.sentences)
		remark(all, "warning: %.12s: %s", run->id, *sentence);
	FOR_EACH(call, &run->usage.calls)
		if (call->kind == DENIAL_LISTENER)
			advice_set(all->arena, &all->advice, "seccomp.count_denials", "false",
				   NULL);
		else if (call->kind < DENIAL_WAIVED && call->error != ENOSYS)
			remark(all,
			       "note: %s was denied even under %s, and stays shut; \"explain "
			       "%.12s\" "
			       "says why",
			       call->name, run->policy.name, run->id);
	if (run->error || outcome_is_refusal(run))
		return;
	learn_calls(all, run);
	learn_processes(all, run);
	if (!run->writes || run->writes->cut)
		remark(all, "warning: not all writes of %.12s are known, so it may need more",
		       run->id);
	if (run->writes)
		writes_merge(all->arena, writes, run->writes);
}

static void guess_from(struct suggestion *all, const struct outcomes *runs)
{
	const struct outcome *run = &runs->items[runs->count - 1];
	struct diagnosis found = diagnosis_of_runs(all->arena, runs);

	merge(all, &found.advice);
	FOR_EACH(sentence, &found.sentences)
		remark(all, "warning: %.12s: %s", run->id, *sentence);
	remark(all,
	       "warning: %.12s ran under %s, where it may have stopped at the first denial and "
	       "its writes left no trace; a run under the policy learn shows all that it needs",
	       run->id, run->policy.name);
}

static bool builds_on(const struct outcome *last, const struct outcome *earlier)
{
	return earlier == last || run_is_restart_of(last, earlier) ||
	       (last->layer && text_equal(last->layer, earlier->layer));
}

/* A container's files add up over its restarts, and those of two containers do not. */
static int add_container(struct suggestion *all, const struct outcomes *runs, struct error *err)
{
	const struct outcome *last = &runs->items[runs->count - 1];
	struct advice room = {0}, inherited = {0};
	struct writes writes = {0};

	if (!last->policy.syscalls.learn) {
		guess_from(all, runs);
		return 0;
	}
	if (!last->removed && !text_equal(last->status, "stopped"))
		remark(all, "note: %.12s has not ended, so this is what it has needed so far",
		       last->id);
	if (inherited_advice(all->arena, &last->policy, &inherited, err) < 0)
		return -1;
	merge(all, &inherited);
	FOR_EACH(run, runs)
		if (builds_on(last, run))
			learn_from(all, run, &writes);
	writes_advise_size(all->arena, &writes, &all->base, &room);
	merge(all, &room);
	writes_merge(all->arena, &all->writes, &writes);
	return 0;
}

static void remark_on_place(struct suggestion *all, const struct written *place)
{
	static const struct named_value risks[] = {
		{"data, which needs a volume: scratch space is capped, is held in memory, and goes "
		 "with the container or a power cut",
		 WRITTEN_DATA},
		{"programs, so an intruder can change them too; better put them into the image",
		 WRITTEN_PROGRAM},
		{"settings, so an intruder can change them too", WRITTEN_SETTINGS},
		{0},
	};

	for (const struct named_value *risk = risks; risk->name; risk++)
		if (place->kinds & (uint32_t)risk->value)
			remark(all, "warning: %s is writable for %s", place->path, risk->name);
	if (!(place->kinds & (WRITTEN_DATA | WRITTEN_PROGRAM | WRITTEN_SETTINGS)))
		remark(all, "%s: %s is writable for %s, which needs no volume",
		       written_is_systems(place) ? "warning" : "note", place->path,
		       written_describe(all->arena, place));
	if (place->is_new)
		remark(all, "note: %s will be there from the start, so a \"mkdir\" of it needs -p",
		       place->path);
}

static void remark_on_opening(struct suggestion *all, const struct opening *opening)
{
	if (text_equal(opening->key, "seccomp.allow"))
		remark(all, "warning: it opens the system call %s, which %s", opening->value,
		       call_lore(opening->value)->risk ?: "is one more way into the kernel");
	else if (!text_equal(opening->key, "scratch.extra_paths"))
		remark(all, "warning: it %s %s %s %s%s%s", opening->listed ? "lists" : "sets",
		       opening->listed ? opening->value : opening->key,
		       opening->listed ? "under" : "to",
		       opening->listed ? opening->key : opening->value, opening->why ? ": " : "",
		       opening->why ?: "");
}

static void print_suggestion(struct suggestion *all)
{
	struct writes needed = writes_needed(all->arena, &all->writes, &all->base);

	writes_advise_paths(all->arena, &all->writes, &all->base, &all->advice);
	FOR_EACH(place, &needed.places)
		if (text_equal(place->path, "/"))
			remark(all, "warning: the whole root is writable; to keep it read-only, "
				    "have the "
				    "workload write below / and not in it");
		else
			remark_on_place(all, place);
	FOR_EACH(move, &needed.moves)
		remark(all,
		       "note: it moved files from %s to %s, which then gives EXDEV; mv and most "
		       "libraries copy instead",
		       move->from, move->to);
	FOR_EACH(opening, &all->advice)
		remark_on_opening(all, opening);
	puts(advice_policy(all->arena, &all->base, &all->advice, "  "));
	(void)fflush(stdout);
	FOR_EACH(line, &all->remarks)
		(void)fprintf(stderr, "%s\n", text_printable(all->arena, *line));
}

/* The one policy that all runs share, where those that learned stand for the target. */
static int choose_base(struct suggestion *all, const struct outcomes *runs, struct error *err)
{
	struct policy own = runs->items[runs->count - 1].policy;

	if (own.syscalls.learn && policy_load(all->arena, TARGET_POLICY, &own, err) < 0)
		return -1;
	if (all->base.name && !text_equal(all->base.name, own.name))
		return fail(
			err,
			"one file cannot extend both %.200s and %.200s; name runs of one policy",
			all->base.name, own.name);
	all->base = own;
	return 0;
}

int suggest_policy(struct invocation *call, struct error *err)
{
	struct suggestion all = {call->arena};

	FOR_EACH(prefix, &call->args) {
		struct outcomes runs;

		if (runs_find(call, *prefix, &runs, err) < 0 || choose_base(&all, &runs, err) < 0 ||
		    add_container(&all, &runs, err) < 0)
			return -1;
	}
	print_suggestion(&all);
	return 0;
}
