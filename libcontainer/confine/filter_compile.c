#include "confine/filter_compile.h"

#include <stdlib.h>

#include "confine/config_filter.h"
#include "confine/policy_filter.h"
#include "confine/syscall_table.h"

struct compiler {
	struct decisions all;
	struct config_filter *config; /* either may be NULL */
	struct policy_filter *policy;
	struct ids edges; /* sorted */
};

/* It ends where the next one begins. */
struct range {
	uint32_t first;
	struct decision *decision;
};

static bool contains(const struct ids *list, uint32_t value)
{
	FOR_EACH(item, list)
		if (*item == value)
			return true;
	return false;
}

static struct ids policy_architectures(struct arena *arena, const struct syscall_policy *policy,
				       enum listening listening)
{
	struct ids architectures = {0};

	*list_add(arena, &architectures) = libseccomp.seccomp_arch_native();
	if ((policy->allow_32bit || (policy->learn && listening)) && syscall_compat_architecture())
		*list_add(arena, &architectures) = syscall_compat_architecture();
	return architectures;
}

/* Without those that the policy refuses anyway, each of which would double libseccomp's work. */
static struct ids config_architectures(struct arena *arena, const struct filter_profile *profile,
				       const struct syscall_policy *policy,
				       enum listening listening)
{
	struct ids open = policy_architectures(arena, policy, listening);
	struct ids architectures = {0};

	*list_add(arena, &architectures) = libseccomp.seccomp_arch_native();
	FOR_EACH(listed, &profile->architectures)
		if (!contains(&architectures, *listed) &&
		    (!policy->profile || contains(&open, *listed)))
			*list_add(arena, &architectures) = *listed;
	return architectures;
}

static int compare_numbers(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static void find_edges(struct compiler *compiler)
{
	static const uint32_t always[] = {0, 1, X32_FIRST_SYSCALL, (uint32_t)INT32_MAX + 1};
	struct arena *arena = compiler->all.arena;
	struct ids *edges = &compiler->edges;

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		*list_add(arena, edges) = always[i];
	if (compiler->config)
		config_filter_edges(arena, compiler->config, edges);
	if (compiler->policy)
		policy_filter_edges(arena, edges);
	qsort(edges->items, edges->count, sizeof(*edges->items), compare_numbers);
}

/* Only loads and comparisons, so the kernel can tell ahead which calls are always allowed. */
static struct decision *search(struct decisions *all, const struct range *ranges, size_t count)
{
	size_t half = count / 2;
	struct test upper = {{OFFSET_OF_NUMBER, UINT32_MAX}, BPF_JGE, ranges[half].first};

	if (count <= 1)
		return ranges->decision;
	return decide_test(all, upper, search(all, ranges + half, count - half),
			   search(all, ranges, half));
}

static struct decision *decide_architecture(struct compiler *compiler, uint32_t architecture,
					    struct error *err)
{
	struct decisions *all = &compiler->all;
	struct range *ranges = arena_array(all->arena, compiler->edges.count, sizeof(*ranges));
	size_t count = 0;

	FOR_EACH(number, &compiler->edges) {
		struct decision *decision = decide_verdict(all, SECCOMP_RET_ALLOW);

		if (count && number[-1] == *number)
			continue;
		if (compiler->config)
			decision = config_filter_decide(compiler->config, all, architecture,
							*number, err);
		if (!decision)
			return NULL;
		if (compiler->policy)
			decision = policy_filter_decide(compiler->policy, all, architecture,
							*number, decision);
		if (count == 0 || ranges[count - 1].decision != decision)
			ranges[count++] = (struct range){*number, decision};
	}
	return search(all, ranges, count);
}

static struct decision *decide_all(struct compiler *compiler, const struct ids *architectures,
				   struct error *err)
{
	struct decision *rest =
		decide_verdict(&compiler->all, compiler->policy ? SECCOMP_RET_KILL_PROCESS
								: SECCOMP_RET_KILL_THREAD);

	for (size_t i = architectures->count; i-- > 0;) {
		uint32_t architecture = architectures->items[i];
		struct test test = {{OFFSET_OF_ARCHITECTURE, UINT32_MAX}, BPF_JEQ, architecture};
		struct decision *decision;

		/* The kernel shows x32 as x86-64 with high numbers. */
		if (architecture == SCMP_ARCH_X32)
			continue;
		decision = decide_architecture(compiler, architecture, err);
		if (!decision)
			return NULL;
		rest = decide_test(&compiler->all, test, decision, rest);
	}
	return rest;
}

int filter_compile(struct arena *arena, const struct filter_profile *profile,
		   const struct syscall_policy *policy, enum listening listening,
		   struct bpf_program *program, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct compiler compiler = {.all.arena = &scratch};
	struct ids architectures = {0};
	struct decision *root;

	if (libseccomp_load(err) < 0)
		return -1;
	if (profile) {
		architectures = config_architectures(&scratch, profile, policy, listening);
		compiler.config = config_filter_compile(&scratch, profile, &architectures, err);
		if (!compiler.config)
			return fail_context(err, "linux.seccomp");
	}
	if (policy->profile) {
		architectures = policy_architectures(&scratch, policy, listening);
		compiler.policy = policy_filter_compile(&scratch, policy, listening, err);
		if (!compiler.policy)
			return fail_context(err, "policy: seccomp");
	}
	find_edges(&compiler);
	root = decide_all(&compiler, &architectures, err);
	if (!root || decision_emit(arena, root, program, err) < 0)
		return fail_context(err, "linux.seccomp");
	return 0;
}
