/* Who a process is, and what it may do: the same for a container's first process and for exec. */
#include <linux/ioprio.h>
#include <linux/sched.h>
#include <sys/resource.h>

#include "policy/steps.h"

#define NOBODY 65534
#define MAX_NAMED_CAPABILITIES 3

enum { KEPT, DROPPED };

/* What engines grant unasked. */
static const struct named_value usual_capabilities[] = {
	{"CAP_AUDIT_WRITE", KEPT},	{"CAP_CHOWN", KEPT},	  {"CAP_DAC_OVERRIDE", KEPT},
	{"CAP_FOWNER", KEPT},		{"CAP_FSETID", KEPT},	  {"CAP_KILL", KEPT},
	{"CAP_NET_BIND_SERVICE", KEPT}, {"CAP_SETGID", KEPT},	  {"CAP_SETPCAP", KEPT},
	{"CAP_SETUID", KEPT},		{"CAP_SYS_CHROOT", KEPT}, {"CAP_MKNOD", DROPPED},
	{"CAP_NET_RAW", DROPPED},	{"CAP_SETFCAP", DROPPED}, {0},
};

struct verdicts {
	struct strings dropped, refused;
};

/* Keeps only enough names for a sentence, so that a long list costs linear time. */
static void remember(struct arena *arena, struct strings *names, const char *name)
{
	if (names->count < 64 && !strings_contain(names, name))
		strings_add(arena, names, name);
}

static void filter_capabilities(const struct pass *pass, struct strings *set,
				struct verdicts *verdicts)
{
	const struct policy *policy = pass->policy;
	struct strings kept = {0};

	FOR_EACH(name, set) {
		const struct named_value *usual = named_value_find(usual_capabilities, *name);
		bool listed = strings_contain(&policy->capabilities.allow, *name);

		if (listed || (usual && usual->value == KEPT && !policy->non_root))
			strings_add(pass->arena, &kept, *name);
		else if (usual || !policy->capabilities.restricted)
			remember(pass->arena, &verdicts->dropped, *name);
		else
			remember(pass->arena, &verdicts->refused, *name);
	}
	*set = kept;
}

static void refuse_capabilities(const struct pass *pass, struct strings names)
{
	size_t more =
		names.count > MAX_NAMED_CAPABILITIES ? names.count - MAX_NAMED_CAPABILITIES : 0;
	bool privileged = strings_contain(&names, "CAP_SYS_ADMIN") &&
			  strings_contain(&names, "CAP_SYS_MODULE");

	names.count -= more;
	pass_refuse(pass, names.count > 1 ? "list them under" : LIST_IT, "capabilities.allow",
		    "%s %s%s",
		    privileged	      ? "a privileged container, with"
		    : names.count > 1 ? "the capabilities"
				      : "the capability",
		    text_join(pass->arena, &names, ", "),
		    more ? arena_printf(pass->arena, " and %zu more", more) : "");
}

static void restrict_capabilities(const struct pass *pass, struct process *process)
{
	struct verdicts verdicts = {0};
	struct capabilities *sets;

	if (!process->capabilities)
		return;
	/* A process of exec may share these with the container's own. */
	sets = arena_copy(pass->arena, process->capabilities, sizeof(*sets));
	process->capabilities = sets;
	filter_capabilities(pass, &sets->bounding, &verdicts);
	filter_capabilities(pass, &sets->effective, &verdicts);
	filter_capabilities(pass, &sets->inheritable, &verdicts);
	filter_capabilities(pass, &sets->permitted, &verdicts);
	filter_capabilities(pass, &sets->ambient, &verdicts);
	if (verdicts.refused.count)
		refuse_capabilities(pass, verdicts.refused);
	if (verdicts.dropped.count && pass->policy->non_root)
		pass_note(pass, "non_root",
			  "the capabilities are dropped, as a plain user has none");
	else if (verdicts.dropped.count)
		pass_note(pass, "capabilities.allow", "%s dropped: few programs need that",
			  text_join(pass->arena, &verdicts.dropped, ", "));
}

/* 65534, or the highest id where the config's own mappings end below that. */
static uint32_t stand_in_for_root(const struct id_mappings *mappings)
{
	uint32_t highest = 0;
	uint32_t host_id;

	if (!mappings->count || id_mappings_to_host(mappings, NOBODY, &host_id))
		return NOBODY;
	FOR_EACH(mapping, mappings)
		if (mapping->container_id + mapping->size - 1 > highest)
			highest = mapping->container_id + mapping->size - 1;
	return highest;
}

static void leave_root(const struct pass *pass, const struct spec *spec, struct user *user)
{
	struct user before = *user;

	if (user->uid == 0)
		user->uid = stand_in_for_root(&spec->platform.uid_mappings);
	if (user->gid == 0)
		user->gid = stand_in_for_root(&spec->platform.gid_mappings);
	user->additional_gids = (struct ids){0};
	FOR_EACH(gid, &before.additional_gids)
		if (*gid != 0)
			*list_add(pass->arena, &user->additional_gids) = *gid;

	if (user->uid == 0 || user->gid == 0)
		pass_refuse(pass, "map a second id, or " TURN_OFF, "non_root",
			    "to run as root, the only id that the config maps");
	else if (user->uid != before.uid || user->gid != before.gid ||
		 user->additional_gids.count != before.additional_gids.count)
		pass_note(pass, "non_root", "the process runs as %u:%u, outside root's group",
			  user->uid, user->gid);
}

static bool is_engines_profile(const char *profile)
{
	return !profile || text_equal(profile, "unconfined") ||
	       text_equal(profile, "docker-default") || text_equal(profile, "nerdctl-default") ||
	       text_equal(profile, "cri-containerd.apparmor.d") ||
	       text_after(profile, "containers-default-") || text_after(profile, "crio-default");
}

static void choose_apparmor(const struct pass *pass, const struct spec *spec,
			    struct process *process)
{
	bool required = pass->policy->apparmor == APPARMOR_REQUIRED;

	if (!pass->facts) {
		const char *containers = spec->process ? spec->process->apparmor_profile : NULL;

		if (is_engines_profile(process->apparmor_profile) && (containers || required))
			process->apparmor_profile =
				containers ? containers : APPARMOR_DEFAULT_PROFILE;
	} else if (!pass->facts->apparmor && required) {
		pass_refuse(pass, "enable AppArmor, or set \"if-available\" as", "apparmor",
			    "to run without AppArmor, which is off here or closed to this user");
	} else if (!pass->facts->apparmor) {
		pass_note(pass, "apparmor", "off: this host has none, or none for this user");
	} else if (is_engines_profile(process->apparmor_profile)) {
		process->apparmor_profile = APPARMOR_DEFAULT_PROFILE;
		pass_note(pass, "apparmor",
			  "the profile is " APPARMOR_DEFAULT_PROFILE
			  ", tighter than an engine's own");
	}
}

/* A real-time task is outside the CPU limit, and can starve the host. */
static const char *realtime_request(const struct process *process)
{
	int scheduler = process->scheduler ? process->scheduler->policy : SCHED_NORMAL;

	if (scheduler == SCHED_FIFO || scheduler == SCHED_RR || scheduler == SCHED_DEADLINE)
		return "process.scheduler";
	if (process->io_priority && process->io_priority->io_class == IOPRIO_CLASS_RT)
		return "process.ioPriority";
	FOR_EACH(limit, &process->rlimits)
		if (limit->type == RLIMIT_RTPRIO && limit->hard)
			return "RLIMIT_RTPRIO";
	return NULL;
}

void restrict_process(const struct pass *pass, const struct spec *spec, struct process *process)
{
	const struct policy *policy = pass->policy;

	if (policy->capabilities.restricted || policy->non_root)
		restrict_capabilities(pass, process);
	if (policy->non_root)
		leave_root(pass, spec, &process->user);
	if (policy->no_new_privs && !process->no_new_privileges) {
		process->no_new_privileges = true;
		pass_note(pass, "no_new_privs", "set, so that no set-uid file raises a privilege");
	}
	if (policy->apparmor != APPARMOR_AS_CONFIGURED)
		choose_apparmor(pass, spec, process);
	if (policy->kernel.restricted && !policy->kernel.allow_realtime &&
	    realtime_request(process))
		pass_refuse(pass, TURN_ON, "kernel.allow_realtime",
			    "real-time priority (%s), which can starve the host",
			    realtime_request(process));
}
