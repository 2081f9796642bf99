#include "confine/config_filter.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/process.h"
#include "confine/syscall_table.h"

#define ARGUMENTS 6

/* Far more than fits into a filter; libseccomp's time grows with the square of it. */
#define MAX_RULES 8192

struct newest_call {
	uint32_t architecture;
	uint32_t number;
};

/* What reading on from a load gave for the current call. */
struct reading {
	struct decision *decision;
	size_t round;
};

struct config_filter {
	struct bpf_program program;
	struct {
		LIST_OF(struct newest_call);
	} newest;

	struct seccomp_data call; /* the one being read back; its arguments are unknown */
	size_t round;
	struct reading *readings; /* one an instruction */
};

uint32_t filter_verdict(int action, struct optional_u32 errno_ret)
{
	static const uint32_t verdicts[] = {
		[FILTER_KILL_THREAD] = SECCOMP_RET_KILL_THREAD,
		[FILTER_KILL_PROCESS] = SECCOMP_RET_KILL_PROCESS,
		[FILTER_TRAP] = SECCOMP_RET_TRAP,
		[FILTER_ERRNO] = SECCOMP_RET_ERRNO,
		[FILTER_TRACE] = SECCOMP_RET_TRACE,
		[FILTER_ALLOW] = SECCOMP_RET_ALLOW,
		[FILTER_LOG] = SECCOMP_RET_LOG,
		[FILTER_NOTIFY] = SECCOMP_RET_USER_NOTIF,
	};

	if (action != FILTER_ERRNO && action != FILTER_TRACE)
		return verdicts[action];
	return verdicts[action] | (errno_ret.set ? errno_ret.value : EPERM);
}

static struct scmp_arg_cmp comparison(const struct filter_condition *condition)
{
	static const enum scmp_compare operators[] = {
		[FILTER_NE] = SCMP_CMP_NE,
		[FILTER_LT] = SCMP_CMP_LT,
		[FILTER_LE] = SCMP_CMP_LE,
		[FILTER_EQ] = SCMP_CMP_EQ,
		[FILTER_GE] = SCMP_CMP_GE,
		[FILTER_GT] = SCMP_CMP_GT,
		[FILTER_MASKED_EQ] = SCMP_CMP_MASKED_EQ,
	};

	return (struct scmp_arg_cmp){condition->index, operators[condition->op], condition->value,
				     condition->value_two};
}

/* Conditions on one argument are alternatives; else all must hold. Returns 0 or -errno. */
static int add_rule(scmp_filter_ctx context, const struct filter_rule *rule, uint32_t verdict,
		    int call)
{
	struct scmp_arg_cmp comparisons[ARGUMENTS];
	unsigned arguments = 0, count = 0;
	int result = 0;

	FOR_EACH(condition, &rule->args)
		arguments |= 1U << condition->index;
	if ((size_t)__builtin_popcount(arguments) == rule->args.count) {
		FOR_EACH(condition, &rule->args)
			comparisons[count++] = comparison(condition);
		return libseccomp.seccomp_rule_add_array(context, verdict, call, count,
							 comparisons);
	}
	for (size_t i = 0; result == 0 && i < rule->args.count; i++) {
		comparisons[0] = comparison(&rule->args.items[i]);
		result = libseccomp.seccomp_rule_add_array(context, verdict, call, 1, comparisons);
	}
	return result;
}

static size_t count_rules(const struct filter_profile *profile)
{
	size_t count = 0;

	FOR_EACH(rule, &profile->syscalls)
		count += rule->names.count * (rule->args.count ? rule->args.count : 1);
	return count;
}

/* Several times what the slowest profile of that size needs. */
static int cpu_seconds_for(const struct filter_profile *profile)
{
	return 2 + (int)(count_rules(profile) / 64);
}

static int add_rules(scmp_filter_ctx context, const struct filter_profile *profile,
		     uint32_t default_verdict, struct error *err)
{
	if (count_rules(profile) > MAX_RULES)
		return fail_code(err, E2BIG, "syscalls: more than %d names and conditions",
				 MAX_RULES);
	FOR_EACH(rule, &profile->syscalls) {
		uint32_t verdict = filter_verdict(rule->action, rule->errno_ret);

		for (size_t i = 0; verdict != default_verdict && i < rule->names.count; i++) {
			const char *name = rule->names.items[i];
			int call = libseccomp.seccomp_syscall_resolve_name_arch(SCMP_ARCH_NATIVE,
										name);

			if (call == __NR_SCMP_ERROR)
				log_debug("unknown seccomp syscall \"%s\" ignored", name);
			else if ((errno = -add_rule(context, rule, verdict, call)))
				return fail_errno(err, "syscalls[%td]: add the rule for %s",
						  rule - profile->syscalls.items, name);
		}
	}
	return 0;
}

static int add_architectures(scmp_filter_ctx context, const struct ids *architectures,
			     struct error *err)
{
	FOR_EACH(architecture, architectures) {
		errno = -libseccomp.seccomp_arch_add(context, *architecture);
		if (errno && errno != EEXIST)
			return fail_errno(
				err, "architectures: add %s",
				named_value_name(filter_architecture_names, (int)*architecture));
	}
	return 0;
}

static int generate(const struct filter_profile *profile, const struct ids *architectures, int out,
		    struct error *err)
{
	uint32_t verdict = filter_verdict(profile->default_action, profile->default_errno_ret);
	const struct itimerval limit = {.it_value.tv_sec = cpu_seconds_for(profile)};
	scmp_filter_ctx context = libseccomp.seccomp_init(verdict);

	if (!context)
		return fail(err, "defaultAction: libseccomp refuses it, or its errno");
	if (process_reset_signals(err) < 0)
		return -1;
	if (setitimer(ITIMER_VIRTUAL, &limit, NULL) < 0)
		return fail_errno(err, "limit libseccomp's time");
	if (add_architectures(context, architectures, err) < 0 ||
	    add_rules(context, profile, verdict, err) < 0)
		return -1;
	errno = -libseccomp.seccomp_export_bpf(context, out);
	return errno ? fail_errno(err, "generate the filter") : 0;
}

/* In a child, since libseccomp 2.5 never ends on some rules that overlap. */
static int run_libseccomp(const struct filter_profile *profile, const struct ids *architectures,
			  struct text *program, struct error *err)
{
	AUTO_CLOSE int out = memfd_create("filter", MFD_CLOEXEC);
	pid_t child = out < 0 ? -1 : fork();
	int status;

	if (child == 0) {
		if (generate(profile, architectures, out, err) == 0)
			_exit(0);
		_exit(pwrite(out, err, sizeof(*err), 0) < 0 ? 2 : 1);
	}
	if (child < 0 || (status = process_reap(child)) < 0 || lseek(out, 0, SEEK_SET) < 0)
		return fail_errno(err, "generate the filter");
	if (status == 0)
		return file_read_fd(out, MIB, program, err);
	if (process_exit_code(status) == 1 && read(out, err, sizeof(*err)) == sizeof(*err))
		return -1;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM)
		return fail_code(
			err, ETIME,
			"libseccomp cannot compile it in %d s; look for rules for one call "
			"whose conditions overlap",
			cpu_seconds_for(profile));
	return fail(err, "libseccomp ended with status %d", process_exit_code(status));
}

static void find_newest_call(struct arena *arena, struct config_filter *filter,
			     const struct filter_profile *profile, uint32_t architecture)
{
	int newest = 0;

	FOR_EACH(rule, &profile->syscalls) {
		FOR_EACH(name, &rule->names) {
			int call =
				libseccomp.seccomp_syscall_resolve_name_arch(architecture, *name);

			newest = call > newest ? call : newest;
		}
	}
	if (newest)
		*list_add(arena, &filter->newest) = (struct newest_call){architecture, newest};
}

struct config_filter *config_filter_compile(struct arena *arena,
					    const struct filter_profile *profile,
					    const struct ids *architectures, struct error *err)
{
	struct config_filter *filter = arena_new(arena, struct config_filter);
	int action = profile->default_action;
	struct text bytes = {.arena = arena};

	if (run_libseccomp(profile, architectures, &bytes, err) < 0)
		return NULL;
	filter->program.length = bytes.length / sizeof(*filter->program.code);
	filter->program.code = arena_copy(arena, text_string(&bytes), bytes.length);
	filter->readings = arena_array(arena, filter->program.length, sizeof(*filter->readings));
	if (action != FILTER_ALLOW && action != FILTER_LOG && action != FILTER_TRACE)
		FOR_EACH(architecture, architectures)
			find_newest_call(arena, filter, profile, *architecture);
	return filter;
}

void config_filter_edges(struct arena *arena, const struct config_filter *filter, struct ids *edges)
{
	for (size_t i = 0; i < filter->program.length; i++) {
		struct sock_filter step = filter->program.code[i];

		if (bpf_jump_taken(step, 0) >= 0) {
			*list_add(arena, edges) = step.k;
			*list_add(arena, edges) = step.k + 1;
		}
	}
	FOR_EACH(newest, &filter->newest)
		*list_add(arena, edges) = newest->number + 1;
}

static struct decision *read_from(struct config_filter *filter, struct decisions *all, uint64_t at,
				  struct operand loaded);

/* Nothing before a load matters after it, so each is read once a call, however it is reached. */
static struct decision *read_load(struct config_filter *filter, struct decisions *all, size_t at)
{
	struct operand loaded = {filter->program.code[at].k, UINT32_MAX};
	struct reading *reading = &filter->readings[at];

	if (reading->round != filter->round)
		*reading = (struct reading){read_from(filter, all, at + 1, loaded), filter->round};
	return reading->decision;
}

static struct decision *read_test(struct config_filter *filter, struct decisions *all, size_t at,
				  struct operand loaded)
{
	struct sock_filter step = filter->program.code[at];
	struct decision *yes = read_from(filter, all, at + 1 + step.jt, loaded);
	struct decision *no = yes ? read_from(filter, all, at + 1 + step.jf, loaded) : NULL;

	return no ? decide_test(all, (struct test){loaded, BPF_OP(step.code), step.k}, yes, no)
		  : NULL;
}

/*
 * Follows the jumps that the call's number and architecture settle, and keeps the others as tests.
 * NULL for anything unexpected, such as a test of the number's bits, which edges cannot describe.
 */
static struct decision *read_from(struct config_filter *filter, struct decisions *all, uint64_t at,
				  struct operand loaded)
{
	bool is_number = loaded.offset == OFFSET_OF_NUMBER;
	bool known = is_number || loaded.offset == OFFSET_OF_ARCHITECTURE;
	uint32_t value = is_number ? (uint32_t)filter->call.nr : filter->call.arch;

	for (; at < filter->program.length; at++) {
		struct sock_filter step = filter->program.code[at];
		int taken = bpf_jump_taken(step, value);

		if (taken >= 0 && !known)
			return read_test(filter, all, at, loaded);
		if (taken >= 0 && BPF_OP(step.code) != BPF_JSET)
			at += taken ? step.jt : step.jf;
		else if (step.code == BPF_OP_GOTO)
			at += step.k;
		else if (step.code == BPF_OP_AND && !known)
			loaded.mask &= step.k;
		else if (step.code == BPF_OP_LOAD)
			return read_load(filter, all, at);
		else if (step.code == BPF_OP_RETURN)
			return decide_verdict(all, step.k);
		else
			break;
	}
	return NULL;
}

struct decision *config_filter_decide(struct config_filter *filter, struct decisions *all,
				      uint32_t architecture, uint32_t number, struct error *err)
{
	bool is_x32 = architecture == SCMP_ARCH_X86_64 && number >= X32_FIRST_SYSCALL;
	/* s390 reaches a call that its kernel lacks through number 0. */
	bool is_unknown =
		number == 0 && (architecture == SCMP_ARCH_S390 || architecture == SCMP_ARCH_S390X);
	struct decision *decision;

	FOR_EACH(newest, &filter->newest)
		if (newest->architecture == (is_x32 ? SCMP_ARCH_X32 : architecture) &&
		    (number > newest->number || is_unknown))
			return decide_verdict(all, VERDICT_ERRNO(ENOSYS));
	filter->call = (struct seccomp_data){.nr = (int)number, .arch = architecture};
	filter->round++;
	decision = read_from(filter, all, 0, (struct operand){OFFSET_OF_NUMBER, UINT32_MAX});
	if (!decision)
		error_set(err, EINVAL, "libseccomp made a filter that cannot be read back");
	return decision;
}
