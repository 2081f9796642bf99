#include "confine/decision.h"

#include "base/text.h"

/* Near enough for a conditional jump, with room for what its other branch still has to add. */
#define NEAR (UINT8_MAX - 4)

struct decision {
	struct identity {
		struct test test;	   /* of a verdict, only the constant is set */
		struct decision *yes, *no; /* NULL in a verdict */
	} is;
	struct decision *next_in_bucket;

	/* The last answer of decide_stacked(), which would else walk every path. */
	struct decision *stacked;
	uint32_t stacked_verdict;

	/* Where it was emitted, counted from the program's end; 0 for not yet. */
	size_t entry;	      /* for a jump that has the operand loaded */
	size_t loading_entry; /* for any other */
};

static struct decision *intern(struct decisions *all, struct identity identity)
{
	struct decision **bucket =
		&all->buckets[text_hash(&identity, sizeof(identity)) % DECISION_BUCKETS];
	struct decision *decision;

	for (decision = *bucket; decision; decision = decision->next_in_bucket)
		if (memcmp(&decision->is, &identity, sizeof(identity)) == 0)
			return decision;
	decision = arena_new(all->arena, struct decision);
	decision->is = identity;
	decision->next_in_bucket = *bucket;
	*bucket = decision;
	return decision;
}

struct decision *decide_verdict(struct decisions *all, uint32_t verdict)
{
	return intern(all, (struct identity){.test.constant = verdict});
}

struct decision *decide_test(struct decisions *all, struct test test, struct decision *yes,
			     struct decision *no)
{
	struct test any_bit = {{test.operand.offset, UINT32_MAX}, BPF_JSET, test.operand.mask};

	if (yes == no)
		return yes;
	/* "No bit of the mask is set" takes one instruction, and leaves the word loaded. */
	if (test.jump == BPF_JEQ && test.constant == 0 && test.operand.mask != UINT32_MAX)
		return intern(all, (struct identity){any_bit, no, yes});
	return intern(all, (struct identity){test, yes, no});
}

/* As the kernel orders actions: the lowest, taken as signed, is the harshest. */
static int32_t leniency(uint32_t verdict)
{
	return (int32_t)(verdict & SECCOMP_RET_ACTION_FULL);
}

static uint32_t stack_verdicts(uint32_t older, uint32_t newer)
{
	bool config_denies = (older & (MARK_REPORTED | MARK_CONFIGS_TOO)) != MARK_REPORTED;

	if (leniency(older) < leniency(newer))
		return older;
	if (verdict_is_errno(older) && config_denies && verdict_is_errno(newer) &&
	    newer & MARK_REPORTED)
		return (newer | MARK_CONFIGS_TOO) & ~(uint32_t)MARK_WAIVED;
	return newer;
}

struct decision *decide_stacked(struct decisions *all, struct decision *decision, uint32_t verdict)
{
	const struct identity *is = &decision->is;

	if (!is->yes)
		return decide_verdict(all, stack_verdicts(is->test.constant, verdict));
	if (!decision->stacked || decision->stacked_verdict != verdict) {
		struct decision *yes = decide_stacked(all, is->yes, verdict);
		struct decision *no = decide_stacked(all, is->no, verdict);

		decision->stacked = decide_test(all, is->test, yes, no);
		decision->stacked_verdict = verdict;
	}
	return decision->stacked;
}

/* BPF only jumps forward, so the program is written from its end, targets first. */
struct emitter {
	struct arena *arena;
	LIST_OF(struct sock_filter);
};

static size_t put(struct emitter *out, uint16_t code, uint32_t constant)
{
	*list_add(out->arena, out) = (struct sock_filter){.code = code, .k = constant};
	return out->count;
}

/* A place, within reach of the next instruction, that leads to the decision. */
static size_t reach(struct emitter *out, struct decision *target, struct operand loaded)
{
	const struct test *test = &target->is.test;
	bool loads = target->is.yes && memcmp(&test->operand, &loaded, sizeof(loaded)) != 0;
	size_t *entry = loads ? &target->loading_entry : &target->entry;

	if (*entry && out->count - *entry <= NEAR)
		return *entry;
	if (!target->is.yes)
		return *entry = put(out, BPF_OP_RETURN, test->constant);
	if (*entry)
		return *entry = put(out, BPF_OP_GOTO, out->count - *entry);
	if (target->entry != out->count)
		put(out, BPF_OP_GOTO, out->count - target->entry);
	if (test->operand.mask != UINT32_MAX)
		put(out, BPF_OP_AND, test->operand.mask);
	return *entry = put(out, BPF_OP_LOAD, test->operand.offset);
}

static void emit(struct emitter *out, struct decision *decision);

/* Reaching a test as soon as it is emitted lets its load fall through into it. */
static void emit_branch(struct emitter *out, struct decision *branch, struct operand loaded)
{
	if (!branch->is.yes || branch->entry)
		return;
	emit(out, branch);
	reach(out, branch, loaded);
}

static void emit(struct emitter *out, struct decision *decision)
{
	const struct identity *is = &decision->is;
	size_t yes, no;

	emit_branch(out, is->yes, is->test.operand);
	emit_branch(out, is->no, is->test.operand);
	yes = reach(out, is->yes, is->test.operand);
	no = reach(out, is->no, is->test.operand);
	decision->entry = put(out, BPF_JMP | is->test.jump, is->test.constant);
	out->items[out->count - 1].jt = decision->entry - 1 - yes;
	out->items[out->count - 1].jf = decision->entry - 1 - no;
}

int decision_emit(struct arena *arena, struct decision *root, struct bpf_program *program,
		  struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct emitter out = {.arena = &scratch};
	struct operand nothing = {UINT32_MAX, 0};

	emit_branch(&out, root, nothing);
	reach(&out, root, nothing);
	if (out.count > BPF_MAXINSNS)
		return fail_code(err, E2BIG, "the filter has %zu instructions; the kernel takes %d",
				 out.count, BPF_MAXINSNS);
	program->length = out.count;
	program->code = arena_array(arena, out.count, sizeof(*program->code));
	for (size_t i = 0; i < out.count; i++)
		program->code[i] = out.items[out.count - 1 - i];
	return 0;
}
