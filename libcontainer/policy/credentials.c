/* Who a process is, and under which label: the same for a container's first process and for exec.
 */
#include "policy/steps.h"

#define NOBODY 65534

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
		pass_refuse(pass, TURN_OFF("non_root", "map a second id"),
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
		pass_refuse(pass, SET_TO("apparmor", "if-available", "enable AppArmor"),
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

/* The types of container-selinux and libvirt, and those that udica writes. */
static bool is_confining_type(const char *type)
{
	return text_after(type, "container_")
		       ? !text_after(type, "container_runtime")
		       : text_after(type, "svirt_") || text_ends_with(type, ".process");
}

static void check_selinux_label(const struct pass *pass, const struct spec *spec, const char *label)
{
	struct strings parts = text_split(pass->arena, label, ":");
	const char *type = parts.count > 2 ? parts.items[2] : label;

	if (!pass->facts && spec->process && text_equal(label, spec->process->selinux_label))
		return;
	if (!is_confining_type(type) && !strings_contain(&pass->policy->kernel.allow_labels, type))
		pass_refuse(pass, LIST_IT("kernel.allow_labels", type),
			    "the SELinux type %.100s, which is not one for confined containers",
			    type);
}

void restrict_credentials(const struct pass *pass, const struct spec *spec, struct process *process)
{
	const struct policy *policy = pass->policy;

	if (policy->non_root)
		leave_root(pass, spec, &process->user);
	if (policy->no_new_privs && !process->no_new_privileges) {
		process->no_new_privileges = true;
		pass_note(pass, "no_new_privs", "set, so that no set-uid file raises a privilege");
	}
	if (policy->apparmor != APPARMOR_AS_CONFIGURED)
		choose_apparmor(pass, spec, process);
	if (policy->kernel.restricted && process->selinux_label)
		check_selinux_label(pass, spec, process->selinux_label);
}
