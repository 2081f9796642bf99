#include "confine/filter.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "confine/filter_cache.h"
#include "confine/filter_compile.h"
#include "confine/policy_filter.h"
#include "confine/syscall_table.h"

/* Raise it with every change to what the compiler makes of a profile. */
#define COMPILER_VERSION 5

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

/* All that the program depends on, but for the library's file, which the cache checks. */
static int make_key(const struct filter_profile *profile, const struct syscall_policy *policy,
		    enum listening listening, struct text *key, struct error *err)
{
	const char *own = policy->profile ? policy_profile_text(policy->profile, err) : "";
	const char *machine = (const char *)getauxval(AT_PLATFORM); /* NOLINT(*-no-int-to-ptr) */
	struct json_writer out = {.text = *key};

	if (!own)
		return fail_context(err, "policy: seccomp");
	text_printf(&out.text, "%s %d %d.%d.%d %s %zu %d%d%d%d%d%d%d\n", PACKAGE_VERSION,
		    COMPILER_VERSION, SCMP_VER_MAJOR, SCMP_VER_MINOR, SCMP_VER_MICRO,
		    machine ? machine : "", sizeof(long), policy->allow_32bit, policy->allow_set_id,
		    policy->judge_set_id, policy->learn, policy->pins_core_limit,
		    policy->no_huge_pages, listening);
	text_add(&out.text, own); /* printf would take it a byte at a time */
	json_open_array(&out, NULL);
	json_encode(&out, NULL, &json_strings, &policy->allow);
	if (profile) {
		struct filter_profile rules = *profile;

		/* These may differ for each container, and are no part of the program. */
		rules.listener_path = rules.listener_metadata = NULL;
		json_encode(&out, NULL, &filter_profile_type, &rules);
	}
	json_close_array(&out);
	*key = out.text;
	return 0;
}

static int find_program(struct arena *arena, const struct host *host,
			const struct filter_profile *profile, const struct syscall_policy *policy,
			struct filter *filter, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	const char *shared = host_shared_directory(host);
	const char *cache = shared ? arena_printf(&scratch, "%s/filters", shared) : NULL;
	struct text key = {.arena = &scratch};

	if (make_key(profile, policy, filter->listening, &key, err) < 0)
		return -1;
	if (cache && filter_cache_read(arena, cache, &key, &filter->plain))
		return 0;
	if (cache) {
		filter->cache = arena_strdup(arena, cache);
		filter->key.arena = arena;
		text_add_bytes(&filter->key, key.data, key.length);
	}
	return filter_compile(arena, profile, policy, filter->listening, &filter->plain, err);
}

void filter_save(const struct filter *filter)
{
	if (filter->cache)
		filter_cache_write(filter->cache, &filter->key, libseccomp_path(), &filter->plain);
}

/*
 * Without SPEC_ALLOW, kernels before 5.16 slow a filtered process with mitigations that shield it
 * from others and not others from it, so as under runc only a list of flags leaves it out. TSYNC
 * has nothing to do in a process of one thread, and the kernel refuses it beside a listener.
 */
static unsigned config_flags(const struct filter_profile *profile)
{
	unsigned flags = profile && profile->flags ? 0 : SECCOMP_FILTER_FLAG_SPEC_ALLOW;

	if (profile && profile->flags)
		FOR_EACH(flag, profile->flags)
			flags |= *flag & ~SECCOMP_FILTER_FLAG_TSYNC;
	if (profile && filter_profile_notifies(profile))
		return flags | SECCOMP_FILTER_FLAG_NEW_LISTENER;
	return flags & ~SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
}

/* Makes `twin` the same program without its marks. It asks the listener there, or else fails. */
static void unmark(const struct bpf_program *plain, bool asks, struct sock_filter *twin)
{
	for (size_t i = 0; i < plain->length; i++) {
		struct sock_filter step = plain->code[i];

		if (step.code == BPF_OP_RETURN && verdict_is_errno(step.k) &&
		    step.k & MARK_REPORTED)
			step.k = asks ? SECCOMP_RET_USER_NOTIF
				      : VERDICT_ERRNO(step.k & VERDICT_MAX_ERRNO);
		twin[i] = step;
	}
}

/* Whether the config hands calls to a listener or a tracer of its own, which ours would outrank. */
static bool is_supervised(const struct filter_profile *profile)
{
	FOR_EACH(rule, &profile->syscalls)
		if (rule->action == FILTER_TRACE)
			return true;
	return profile->default_action == FILTER_TRACE || filter_profile_notifies(profile);
}

static enum listening choose_listening(const struct confine_request *request,
				       const struct syscall_policy *policy)
{
	const struct filter_profile *profile = request->spec->platform.seccomp;

	if (!policy->profile || (profile && is_supervised(profile)))
		return LISTEN_NEVER;
	if (request->report_denials || policy->learn)
		return LISTEN_FOR_EVERY_DENIAL;
	if (policy->count_denials)
		return LISTEN_FOR_DENIALS;
	return policy->judge_set_id ? LISTEN_FOR_SET_ID : LISTEN_NEVER;
}

int filter_prepare(struct arena *arena, const struct host *host,
		   const struct confine_request *request, struct filter *filter, struct error *err)
{
	static const struct syscall_policy no_policy;
	const struct filter_profile *profile = request->spec->platform.seccomp;
	const struct syscall_policy *policy = request->syscalls ? request->syscalls : &no_policy;

	*filter = (struct filter){.flags = config_flags(profile)};
	if (!profile && !policy->profile)
		return 0;
	filter->listening = choose_listening(request, policy);
	filter->only_counts = filter->listening == LISTEN_FOR_DENIALS && !policy->judge_set_id;
	if (policy->learn && !filter->listening)
		return fail(err, "linux.seccomp: the policy cannot learn from a container whose "
				 "filter has a listener or a tracer of its own");
	FOR_EACH(name, &policy->allow)
		if (!request->is_exec && policy_filter_withholds(policy, *name))
			log_warning(
				"seccomp.allow: %s stays shut, since it could make a set-uid "
				"file where the host's users reach it; use a volume, or close a "
				"directory above the bind's source to them",
				*name);
	if (find_program(arena, host, profile, policy, filter, err) < 0)
		return -1;
	filter->loaded = filter->plain;
	if (filter->listening >= LISTEN_FOR_DENIALS) {
		filter->loaded.code =
			arena_array(arena, filter->plain.length, sizeof(*filter->plain.code));
		unmark(&filter->plain, true, filter->loaded.code);
	}
	log_debug("seccomp filter flags: %u", filter->flags);
	return 0;
}

static int load(const struct filter *filter, unsigned more_flags)
{
	struct sock_fprog program = {filter->loaded.length, filter->loaded.code};

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags | more_flags,
			    &program);
}

/* The second flag keeps a signal from making a caller repeat what was done for it (Linux 5.19). */
static int load_with_listener(const struct filter *filter)
{
	int listener = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER |
					    SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);

	return listener < 0 && errno == EINVAL ? load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER)
					       : listener;
}

int filter_load(const struct filter *filter, struct filter_listeners *listeners, struct error *err)
{
	int result;

	*listeners = (struct filter_listeners){.agent = -1, .denials = -1};
	if (!filter->loaded.code)
		return 0;
	result = filter->listening ? (listeners->denials = load_with_listener(filter))
				   : load(filter, 0);

	/* The runtime is itself below a listener, as in a system container, and there is but one.
	 */
	if (result < 0 && errno == EBUSY && filter->only_counts) {
		unmark(&filter->plain, false, filter->loaded.code);
		result = load(filter, 0);
	}
	if (result < 0)
		return fail_errno(err, "load the seccomp filter");
	if (filter->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)
		listeners->agent = result;
	return 0;
}

struct strings filter_supported_flags(struct arena *arena)
{
	struct strings names = {0};

	for (const struct named_value *flag = filter_flag_names; flag->name; flag++)
		if (flag->value != SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) /* Linux 5.19 */
			strings_add(arena, &names, flag->name);
	return names;
}

const char *filter_library_version(struct arena *arena)
{
	const struct scmp_version *version;
	struct error ignored;

	if (libseccomp_load(&ignored) < 0)
		return NULL;
	version = libseccomp.seccomp_version();
	return arena_printf(arena, "%u.%u.%u", version->major, version->minor, version->micro);
}
