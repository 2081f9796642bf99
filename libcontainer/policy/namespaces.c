/* Namespaces: none of the host's, a remapped root, and the sysctls that make up for that. */
#include <linux/sched.h>

#include "policy/needs.h"
#include "policy/steps.h"

static const struct namespace_facts *facts_of(const struct pass *pass, const struct spec *spec,
					      const struct namespace_entry *entry)
{
	return &pass->facts->namespaces[entry - spec->platform.namespaces.items];
}

static bool shares_with_host(const struct pass *pass, const struct spec *spec, int type)
{
	const struct namespace_entry *entry = spec_namespace(spec, type);

	return !entry || (entry->path && facts_of(pass, spec, entry)->is_hosts);
}

static bool may_share(const struct pass *pass, int type)
{
	FOR_EACH(allowed, &pass->policy->namespaces.allow_host)
		if (*allowed == type)
			return true;
	return false;
}

/* On a network of its own, a sysctl opens those ports. */
static struct needs needs_of_sharing(const struct spec *spec, int type)
{
	bool is_root = spec->process && spec->process->user.uid == 0;

	return (struct needs){type == CLONE_NEWNET && is_root ? NEED_HOST_IDS : 0,
			      "a remapped root cannot bind the host's ports below 1024"};
}

static void isolate(const struct pass *pass, struct spec *spec, int type)
{
	const struct namespace_entry *entry = spec_namespace(spec, type);
	const char *name = named_value_name(namespace_names, type);

	if (may_share(pass, type))
		return;
	if (type == CLONE_NEWCGROUP && !entry) {
		list_add(pass->arena, &spec->platform.namespaces)->type = type;
		pass_note(pass, "namespaces.allow_host",
			  "a cgroup namespace is added, to hide the host's cgroups");
	} else if (shares_with_host(pass, spec, type)) {
		pass_refuse(
			pass,
			LIST("namespaces.allow_host", name, .needs = needs_of_sharing(spec, type)),
			"to share the host's %s namespace", name);
	} else if (type == CLONE_NEWNS && entry->path) {
		pass_refuse(pass, LIST("namespaces.allow_host", name),
			    "to join a mount namespace, whose mounts it cannot judge");
	}
}

static bool maps_host_root(const struct id_mappings *mappings)
{
	FOR_EACH(mapping, mappings)
		if (mapping->host_id == 0)
			return true;
	return false;
}

bool will_remap(const struct policy *policy, const struct host_facts *facts,
		const struct spec *spec)
{
	return policy->remap && facts->privileged && !spec_namespace(spec, CLONE_NEWUSER);
}

static void remap_root(const struct pass *pass, const struct spec *spec,
		       struct hardening *hardening)
{
	const struct namespace_entry *user = spec_namespace(spec, CLONE_NEWUSER);

	if (!pass->facts->privileged) {
		pass_note(pass, "remap", "not needed, since the caller is not the host's root");
	} else if (pass->remaps) {
		hardening->remap = true;
		pass_note(pass, "remap", "root is an unprivileged range of ids on the host");
	} else if (maps_host_root(&spec->platform.uid_mappings) ||
		   maps_host_root(&spec->platform.gid_mappings) ||
		   (user->path && facts_of(pass, spec, user)->maps_host_root)) {
		pass_refuse(pass, TURN_OFF("remap", "map other ids"),
			    "a user namespace that maps the host's root");
	} else {
		pass_note(pass, "remap", "the config's own user namespace is kept");
	}
}

static bool sets_sysctl(struct arena *arena, const struct spec *spec, const char *key)
{
	const char *path = sysctl_path(arena, key);

	FOR_EACH(sysctl, &spec->platform.sysctl)
		if (text_equal(sysctl_path(arena, sysctl->key), path))
			return true;
	return false;
}

static void default_sysctl(const struct pass *pass, struct spec *spec, const char *key,
			   const char *value, const char *purpose)
{
	if (!value || sets_sysctl(pass->arena, spec, key))
		return;
	pairs_set(pass->arena, &spec->platform.sysctl, key, value);
	pass_note(pass, "capabilities.restricted", "%s is \"%s\", so that %s without privilege",
		  key, value, purpose);
}

/* The kernel wants both ends mapped, and in order on the host as well: so, one extent. */
static const char *ping_groups(const struct pass *pass, const struct spec *spec)
{
	const struct id_mapping *widest = NULL;

	if (!spec_namespace(spec, CLONE_NEWUSER))
		return pass->facts->initial_user_namespace ? "0 65535" : "0 0";
	FOR_EACH(mapping, &spec->platform.gid_mappings)
		if ((!widest || mapping->size > widest->size) &&
		    mapping->container_id + mapping->size - 1 <= INT32_MAX)
			widest = mapping;
	if (!widest)
		return NULL;
	return arena_printf(pass->arena, "%u %u", widest->container_id,
			    widest->container_id + widest->size - 1);
}

/*
 * Engines make a network namespace beforehand for a container or a pod. One that is reached
 * through a process has a user already, whose settings stay, and so do those that a pod chose.
 */
static void open_network(const struct pass *pass, struct spec *spec,
			 const struct hardening *hardening)
{
	const struct namespace_entry *network = spec_namespace(spec, CLONE_NEWNET);
	const struct namespace_facts *facts;

	if (shares_with_host(pass, spec, CLONE_NEWNET) ||
	    (network->path && (!hardening->remap || text_after(network->path, "/proc/"))))
		return;
	facts = facts_of(pass, spec, network);
	if (!facts->has_port_setting)
		default_sysctl(pass, spec, "net.ipv4.ip_unprivileged_port_start", "0",
			       "low ports work");
	if (!facts->has_ping_setting)
		default_sysctl(pass, spec, "net.ipv4.ping_group_range", ping_groups(pass, spec),
			       "ping works");
}

static void check_sysctls(const struct pass *pass, const struct spec *spec, bool forbids_nesting)
{
	FOR_EACH(sysctl, &spec->platform.sysctl) {
		if (forbids_nesting && sysctl_namespace(sysctl->key) == CLONE_NEWUSER &&
		    !text_equal(sysctl->value, "0"))
			pass_refuse(pass, TURN_ON("namespaces.allow_nested"),
				    "the sysctl %.100s, which could let namespaces be nested",
				    sysctl->key);
		if (pass->policy->traffic.filtered && strstr(sysctl->key, "route_localnet") &&
		    !text_equal(sysctl->value, "0"))
			pass_refuse(pass, TURN_OFF("network.filter"),
				    "the sysctl %.100s, which lets loopback addresses leave",
				    sysctl->key);
	}
}

/*
 * Other containers may join a config's own user namespace, and make their namespaces in it. So only
 * user namespaces are forbidden there: without one, a workload lacks the capability for the rest.
 */
static void forbid_nesting(const struct pass *pass, struct spec *spec, struct hardening *hardening)
{
	const struct namespace_entry *user = spec_namespace(spec, CLONE_NEWUSER);

	hardening->forbid_namespaces = hardening->remap && !pass->policy->syscalls.learn;
	if (!user || user->path)
		return;
	pairs_set(pass->arena, &spec->platform.sysctl, "user.max_user_namespaces", "0");
	pass_note(pass, "namespaces.allow_nested", "no user namespace can be made inside");
}

/* It could make such a namespace itself, but `exec` would not follow it there. */
static void give_own_mounts(const struct pass *pass, const struct spec *spec,
			    struct hardening *hardening)
{
	const struct namespace_entry *mounts = spec_namespace(spec, CLONE_NEWNS);
	const struct capabilities *held = spec->process ? spec->process->capabilities : NULL;

	hardening->own_mounts = hardening->remap && mounts && !mounts->path && held &&
				strings_contain(&held->bounding, "CAP_SYS_ADMIN");
	if (hardening->own_mounts)
		pass_note(pass, "namespaces.allow_nested",
			  "root can add mounts, such as FUSE and tmpfs, but cannot undo those that "
			  "it was given");
}

void restrict_namespaces(const struct pass *pass, struct spec *spec, struct hardening *hardening)
{
	static const int isolated[] = {CLONE_NEWNET, CLONE_NEWPID, CLONE_NEWIPC,
				       CLONE_NEWUTS, CLONE_NEWNS,  CLONE_NEWCGROUP};
	const struct policy *policy = pass->policy;
	bool forbids_nesting = policy->namespaces.restricted && !policy->namespaces.allow_nested;

	FOR_EACH(entry, &spec->platform.namespaces)
		if (entry->path)
			entry->judged = facts_of(pass, spec, entry)->identity;
	for (size_t i = 0; policy->namespaces.restricted && i < ARRAY_SIZE(isolated); i++)
		isolate(pass, spec, isolated[i]);
	if (policy->remap)
		remap_root(pass, spec, hardening);
	check_sysctls(pass, spec, forbids_nesting);
	if (forbids_nesting)
		forbid_nesting(pass, spec, hardening);
	else if (policy->namespaces.allow_nested)
		give_own_mounts(pass, spec, hardening);

	if (policy->remap || policy->capabilities.restricted)
		open_network(pass, spec, hardening);
}
