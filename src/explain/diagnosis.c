#include "explain/diagnosis.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/number.h"
#include "confine/policy_filter.h"
#include "confine/set_id_calls.h"
#include "explain/call_lore.h"
#include "explain/runs.h"
#include "policy/refusals.h"

enum { MOST_CALLS = 20 /* that get a sentence each */ };

#define say(found, ...)                                                                            \
	strings_add((found)->arena, &(found)->sentences, arena_printf((found)->arena, __VA_ARGS__))

static void set_number(struct diagnosis *found, const char *key, uint64_t number, const char *unit)
{
	advice_set(found->arena, &found->advice, key,
		   arena_printf(found->arena, "%" PRIu64 "%s", number, unit), NULL);
}

static uint64_t twice_in_mib(uint64_t bytes)
{
	return MAX(2 * ((bytes + MIB - 1) / MIB), 1);
}

static void tell_pids(struct diagnosis *found, const struct outcome *run)
{
	const struct ceiling *ceiling = &run->policy.pids;
	uint64_t limit = run->pids.value;

	if (!limit) {
		say(found,
		    "It could not start a process or thread, for a limit above its own cgroup.");
		return;
	}
	say(found,
	    "It reached its limit of %" PRIu64
	    " processes and threads, and could start no more. %s",
	    limit,
	    run->pids.is_policys ? "The policy set that limit."
				 : "The engine set that limit: raise it there (--pids-limit).");
	if (run->pids.is_policys && limit == ceiling->fallback)
		set_number(found, "pids.default", 2 * limit, "");
	if (ceiling->max &&
	    (run->pids.is_policys ? 2 * limit > ceiling->max : limit >= ceiling->max))
		set_number(found, "pids.max", 2 * limit, "");
}

static void tell_memory(struct diagnosis *found, const struct outcome *run)
{
	uint64_t limit = run->memory.value, most = run->policy.memory.max.bytes;

	if (!limit) {
		say(found, "The kernel killed a process of it, since its pod or the host was out "
			   "of memory.");
		return;
	}
	say(found, "The kernel killed a process of it for lack of memory. Its limit was %s%s",
	    format_size(found->arena, limit),
	    run->memory.is_policys
		    ? ", which the policy set."
		    : ", which the engine set: raise it there (--memory, or the pod's limits).");
	if (run->memory.is_policys && run->policy.memory.fallback.bytes)
		set_number(found, "memory.default", twice_in_mib(limit), "MiB");
	if (most && (run->memory.is_policys ? 2 * limit > most : limit >= most))
		set_number(found, "memory.max", twice_in_mib(limit), "MiB");
}

static void tell_timeout(struct diagnosis *found, const struct outcome *run)
{
	uint64_t deadline = run->layers.deadline_ms;

	say(found, "It was killed at the policy's deadline, %g seconds after its start.",
	    (double)deadline / 1000);
	set_number(found, "deadline", (2 * deadline + 999) / 1000, "");
}

static void tell_scratch(struct diagnosis *found, const struct outcome *run)
{
	uint64_t size = run->layers.scratch_bytes;
	bool by_files = strings_contain(&run->usage.limits_hit, "inodes");

	say(found, "Its scratch space of %s %s, so writes failed with \"No space left on device\".",
	    format_size(found->arena, size),
	    by_files ? "held as many files as it can" : "was full");
	if (run->memory.value && 2 * size > run->memory.value / 2)
		say(found,
		    "Scratch space takes at most half of the memory limit of %s, so raise that%s.",
		    format_size(found->arena, run->memory.value),
		    2 * size > run->policy.scratch.bytes ? " too" : "");
	if (2 * size > run->policy.scratch.bytes)
		set_number(found, "scratch.size", twice_in_mib(size), "MiB");
}

static void tell_disk(struct diagnosis *found, const struct outcome *run)
{
	(void)run;
	say(found,
	    "It was killed, since a volume that its image asked for took the last room on the "
	    "host's disk. Give it a named volume there, or make room.");
}

static void tell_network(struct diagnosis *found, const struct outcome *run)
{
	(void)run;
	say(found, "It was killed, since it got a network interface whose traffic only the host's "
		   "root could filter.");
	advice_set(found->arena, &found->advice, "network.filter", "false", NULL);
}

static void tell_limits(struct diagnosis *found, const struct outcome *run)
{
	static const struct {
		const char *limit;
		void (*tell)(struct diagnosis *found, const struct outcome *run);
	} limits[] = {
		{"timeout", tell_timeout}, {"disk", tell_disk},	      {"network", tell_network},
		{"memory", tell_memory},   {"scratch", tell_scratch}, {"pids", tell_pids},
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (strings_contain(&run->usage.limits_hit, limits[i].limit))
			limits[i].tell(found, run);
}

void diagnosis_open_call(struct arena *arena, const struct policy *policy, const char *name,
			 struct advice *advice)
{
	advice_list(arena, advice, "seccomp.allow", name, NULL);
	if (call_lore(name)->needs == NEEDS_NESTING && policy->namespaces.restricted &&
	    !policy->namespaces.allow_nested)
		advice_set(arena, advice, "namespaces.allow_nested", "true", NULL);
}

/* Returns what else the user must know, as the rest of a sentence. */
static const char *advise_call(struct arena *arena, const struct outcome *run,
			       const struct denied_call *call, struct advice *advice)
{
	const struct call_lore *lore = call_lore(call->name);
	struct strings along = text_split(arena, lore->along ?: "", " ");
	int set_id = set_id_call_number(call->name);

	if (call->kind == DENIAL_SET_ID)
		return " It asked for a set-uid or set-gid file where the host's users can reach "
		       "it: "
		       "use a volume, or close a directory above the bind's source to them.";
	if (call->kind == DENIAL_LISTENER) {
		advice_set(arena, advice, "seccomp.count_denials", "false", NULL);
		return " It asked for a seccomp listener, and the only one counts its denied "
		       "calls.";
	}
	if (text_after(call->name, "syscall_"))
		return " No call has that number, so no policy can open it.";
	if (policy_filter_withholds(&run->layers.syscalls, call->name))
		return " It stays shut while the container can write where the host's users reach.";
	if (text_equal(call->name, "socket") && call->error == EPERM)
		return " A raw socket also needs CAP_NET_RAW and \"remap\": false; ping does "
		       "without.";
	if (set_id && set_id_call(set_id)->mode >= 0) {
		advice_set(arena, advice, "seccomp.allow_set_id", "true", NULL);
		return " It asked for a set-uid or set-gid mode.";
	}
	diagnosis_open_call(arena, &run->policy, call->name, advice);
	FOR_EACH(name, &along)
		diagnosis_open_call(arena, &run->policy, *name, advice);
	if (call->kind == DENIAL_CONFIGS_TOO)
		return " The engine's own seccomp profile denies it too, as it would under runc, "
		       "so "
		       "open it there as well (--security-opt seccomp=FILE, or the pod's "
		       "seccompProfile).";
	if (lore->needs == NEEDS_PRIVILEGE)
		return " It also takes a capability, which a remapped root has only in its own "
		       "namespaces.";
	return call->error == ENOSYS ? " Most programs do without it." : "";
}

/* A call that programs do without is opened only where nothing else explains a failure. */
static void tell_calls(struct diagnosis *found, const struct outcome *run, bool fallbacks)
{
	struct advice unused = {0};
	struct advice *advice = fallbacks && found->sentences.count ? &unused : &found->advice;
	size_t told = 0;

	FOR_EACH(call, &run->usage.calls) {
		const char *more;

		if (call->kind >= DENIAL_WAIVED || (call->error == ENOSYS) != fallbacks)
			continue;
		more = advise_call(found->arena, run, call, advice);
		if (told++ < MOST_CALLS)
			say(found, "The policy denied the system call %s %s (%s).%s", call->name,
			    call->count == 1
				    ? "once"
				    : arena_printf(found->arena, "%" PRIu64 " times", call->count),
			    errno_text((int)call->error), more);
	}
	if (told > MOST_CALLS)
		say(found, "It denied %zu more calls, which --format json lists.",
		    told - MOST_CALLS);
}

static void tell_lost_keeper(struct diagnosis *found, const struct outcome *run)
{
	const char *effect = "";

	if (run->layers.deadline_ms)
		effect = " A container with a deadline ends with it.";
	else if (run->usage.denied_calls.set)
		effect = " In the processes that were there, denied calls then give \"Function not "
			 "implemented\" and are not counted. A restart mends that.";
	say(found, "Its keeper, the host's process redoubt-keeper, was killed.%s", effect);
}

struct diagnosis diagnosis_of(struct arena *arena, const struct outcome *run)
{
	struct diagnosis found = {arena};

	if (run->error)
		say(&found, "It could not be created: %s", run->error);
	FOR_EACH(change, &run->changes)
		if (change->refused)
			say(&found, "It was not created: %s", change->text);
	if (!refusals_advice(arena, &run->changes, &found.advice))
		found.advice = (struct advice){0};
	tell_limits(&found, run);
	tell_calls(&found, run, false);
	tell_calls(&found, run, true);
	if (run->keeper_lost)
		tell_lost_keeper(&found, run);
	return found;
}

/* The run, with only the limits and calls that are not in `told`. Those are added to it. */
static struct outcome untold_part(struct arena *arena, const struct outcome *run,
				  struct strings *told)
{
	struct outcome part = *run;

	part.usage = (struct usage){0};
	FOR_EACH(limit, &run->usage.limits_hit)
		if (!strings_contain(told, *limit))
			strings_add(arena, &part.usage.limits_hit, *limit);
	FOR_EACH(call, &run->usage.calls)
		if (!strings_contain(told, call->name))
			*list_add(arena, &part.usage.calls) = *call;
	FOR_EACH(limit, &part.usage.limits_hit)
		strings_add(arena, told, *limit);
	FOR_EACH(call, &part.usage.calls)
		strings_add(arena, told, call->name);
	return part;
}

struct diagnosis diagnosis_of_runs(struct arena *arena, const struct outcomes *runs)
{
	const struct outcome *last = &runs->items[runs->count - 1];
	struct diagnosis found = diagnosis_of(arena, last);
	struct strings told = {0};

	untold_part(arena, last, &told);
	for (size_t i = runs->count - 1; i-- > 0 && run_is_restart_of(last, &runs->items[i]);) {
		const struct outcome part = untold_part(arena, &runs->items[i], &told);
		size_t first = found.sentences.count;

		tell_limits(&found, &part);
		tell_calls(&found, &part, false);
		tell_calls(&found, &part, true);
		for (; first < found.sentences.count; first++)
			found.sentences.items[first] = arena_printf(
				arena, "Before a restart, in its run from %.19s UTC: %s",
				part.created, found.sentences.items[first]);
	}
	return found;
}

const char *diagnosis_absent(const struct outcome *run)
{
	return run->usage.denied_calls.set || !run->layers.syscalls.profile
		       ? "The policy denied no call, and no limit was reached."
		       : "No limit was reached. Denied calls were not counted for this container.";
}

struct strings diagnosis_unseen(struct arena *arena, const struct outcome *run)
{
	const struct hardening *layers = &run->layers;
	struct diagnosis found = {arena};

	if (run->error || outcome_is_refusal(run))
		return found.sentences;
	if (layers->rootfs == ROOTFS_READ_ONLY)
		say(&found,
		    "Its root was read-only%s%s. A write that fails with \"Read-only file system\" "
		    "leaves no trace; one run under the policy learn finds those.",
		    layers->scratch_paths.count ? " but for " : "",
		    text_join(arena, &layers->scratch_paths, ", "));
	if (layers->traffic.filtered)
		say(&found, "Its traffic was filtered, and dropped packets leave no trace.");
	return found.sentences;
}
