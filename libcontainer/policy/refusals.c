#include "policy/refusals.h"

/* Callers put a few words before an error's text. */
#define MAX_MESSAGE (sizeof(((struct error *)0)->text) - 160)
#define MAX_ADVISED 256 /* refusals, since merging their advice takes quadratic time */
#define MAX_OWN_POLICY 1200

#define OWN_POLICY                                                                                 \
	". Run it under the runtime redoubt-compat, which hardens nothing, or under this policy "  \
	"of your own (redoubt setup ENGINE --policy FILE): "
#define SEE_EXPLAIN ". \"redoubt explain\" has the rest, and the way out"

bool refusals_advice(struct arena *arena, const struct changes *changes, struct advice *advice)
{
	size_t count = 0;
	bool helps = true;

	FOR_EACH(change, changes) {
		if (change->refused && ++count > MAX_ADVISED)
			return false;
		helps &= !change->refused || change->advice.count;
		advice_merge(arena, advice, &change->advice);
	}
	return helps && count;
}

/* Returns how many refusals found no room. */
static size_t list_refusals(struct text *out, const struct changes *changes, bool with_ways_out,
			    size_t room)
{
	size_t told = 0, left_out = 0;

	FOR_EACH(change, changes) {
		bool with_way_out = with_ways_out || !change->advice.count;
		const char *clause;

		if (!change->refused)
			continue;
		clause = left_out ? ""
				  : arena_printf(out->arena, "%s %s%s%s",
						 told ? ". It also refuses" : " refuses",
						 change->what, with_way_out ? "; " : "",
						 with_way_out ? change->way_out : "");
		if (left_out || (told && out->length + strlen(clause) > room)) {
			left_out++;
			continue;
		}
		text_add(out, clause);
		told++;
	}
	return left_out;
}

/* NULL where not all of that fits, unless it `may_cut`. */
static const char *compose(struct arena *arena, const struct policy *policy,
			   const struct changes *changes, bool with_ways_out, const char *ending,
			   bool may_cut)
{
	const size_t room = MAX_MESSAGE - strlen(ending);
	struct text out = {.arena = arena};
	size_t left_out;

	text_printf(&out, "policy \"%.200s\"", policy->name);
	left_out = list_refusals(&out, changes, with_ways_out, room);
	if (!may_cut && (left_out || out.length > room))
		return NULL;
	if (left_out)
		text_printf(&out, ". It refuses %zu more", left_out);
	text_add(&out, ending);
	return text_string(&out);
}

/* A job has no engine, and lists in its policy that were added for its own mounts. */
static const char *make_ending(struct arena *arena, const struct policy *policy,
			       const struct changes *changes, bool is_jobs)
{
	struct advice advice = {0};
	const char *file;

	if (!refusals_advice(arena, changes, &advice))
		return "";
	if (is_jobs)
		return arena_printf(arena, ". That takes a policy file which extends \"%.200s\"",
				    policy->name);
	file = advice_policy(arena, policy, &advice, NULL);
	return strlen(file) > MAX_OWN_POLICY ? SEE_EXPLAIN
					     : arena_printf(arena, OWN_POLICY "%s", file);
}

const char *refusals_message(struct arena *arena, const struct policy *policy,
			     const struct changes *changes, bool is_jobs)
{
	const char *ending = make_ending(arena, policy, changes, is_jobs);

	return compose(arena, policy, changes, true, ending, false)
		       ?: compose(arena, policy, changes, false, ending, false)
			  ?: compose(arena, policy, changes, false, SEE_EXPLAIN, true);
}
