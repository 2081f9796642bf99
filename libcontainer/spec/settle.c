/* What a spec must satisfy beyond its types, judged without looking at the host. */
#include <linux/mempolicy.h>
#include <linux/sched.h>
#include <net/if.h>
#include <search.h>

#include "base/number.h"
#include "base/path.h"
#include "spec/mount_options.h"

static int check_namespaces(const struct spec *spec, struct error *err)
{
	const struct platform *platform = &spec->platform;
	const struct namespace_entry *user = spec_namespace(spec, CLONE_NEWUSER);
	const struct namespace_entry *time = spec_namespace(spec, CLONE_NEWTIME);

	FOR_EACH(entry, &platform->namespaces) {
		ptrdiff_t index = entry - platform->namespaces.items;

		if (spec_namespace(spec, entry->type) != entry)
			return fail(err, "linux.namespaces[%td]: duplicated ns \"%s\"", index,
				    named_value_name(namespace_names, entry->type));
		if (entry->path && entry->path[0] != '/')
			return fail(err, "linux.namespaces[%td].path: must be absolute", index);
	}
	if ((spec->hostname || spec->domainname) && !spec_namespace(spec, CLONE_NEWUTS))
		return fail(err, "%1$s: unable to set %1$s without a private UTS namespace",
			    spec->hostname ? "hostname" : "domainname");
	if ((platform->masked_paths.count || platform->readonly_paths.count) &&
	    !spec_namespace(spec, CLONE_NEWNS))
		return fail(err, "linux.namespaces: unable to restrict sys entries without a "
				 "private MNT namespace");
	if ((platform->uid_mappings.count || platform->gid_mappings.count) && !user)
		return fail(err, "linux.uidMappings: user namespace mappings specified, but user "
				 "namespace isn't enabled in the config");
	if (user && !user->path && (!platform->uid_mappings.count || !platform->gid_mappings.count))
		return fail(err,
			    "linux.uidMappings: a new user namespace needs uid and gid mappings");
	if (platform->time_offsets.count && (!time || time->path))
		return fail(err, "linux.timeOffsets: offsets need a new time namespace");
	FOR_EACH(offset, &platform->time_offsets)
		if (!text_equal(offset->clock, "monotonic") &&
		    !text_equal(offset->clock, "boottime"))
			return fail(err, "linux.timeOffsets: unknown clock \"%s\"", offset->clock);
	return 0;
}

static int check_mappings(const char *name, const struct id_mappings *mappings, struct error *err)
{
	if (mappings->count > SPEC_MAX_ID_MAPPINGS)
		return fail(err, "%s: more than %d mappings", name, SPEC_MAX_ID_MAPPINGS);
	FOR_EACH(mapping, mappings)
		if (mapping->size == 0 || mapping->size > UINT32_MAX - mapping->container_id ||
		    mapping->size > UINT32_MAX - mapping->host_id)
			return fail(err,
				    "%s[%td].size: the range is empty or runs past the last id",
				    name, mapping - mappings->items);
	return 0;
}

static int check_platform_mappings(const struct spec *spec, struct error *err)
{
	if (check_mappings("linux.uidMappings", &spec->platform.uid_mappings, err) < 0)
		return -1;
	return check_mappings("linux.gidMappings", &spec->platform.gid_mappings, err);
}

static int check_sysctls(const struct spec *spec, struct error *err)
{
	FOR_EACH(sysctl, &spec->platform.sysctl) {
		int type = sysctl_namespace(sysctl->key);

		if (!type)
			return fail(
				err,
				"linux.sysctl: sysctl \"%s\" is not in a separate kernel namespace",
				sysctl->key);
		if (!spec_namespace(spec, type))
			return fail(err,
				    "linux.sysctl: sysctl \"%s\" not allowed in host %s namespace",
				    sysctl->key, named_value_name(namespace_names, type));
	}
	return 0;
}

static bool is_interface_name(const char *name)
{
	return *name && strlen(name) < IFNAMSIZ && !strpbrk(name, "/: \t\n") &&
	       !text_equal(name, ".") && !text_equal(name, "..");
}

static int check_devices(const struct spec *spec, struct error *err)
{
	const struct platform *platform = &spec->platform;

	FOR_EACH(device, &platform->devices)
		if (device->path[0] != '/' || text_equal(device->path, "/"))
			return fail(err,
				    "linux.devices[%td].path: must be the absolute path of a file",
				    device - platform->devices.items);
	if (platform->net_devices.count && !spec_namespace(spec, CLONE_NEWNET))
		return fail(err, "linux.netDevices: unable to move network devices without a NET "
				 "namespace");
	FOR_EACH(device, &platform->net_devices)
		if (!is_interface_name(device->host_name) ||
		    (device->settings.name && !is_interface_name(device->settings.name)))
			return fail(err, "linux.netDevices.%s: invalid network device name",
				    device->host_name);
	return 0;
}

static int check_memory_policy(const struct spec *spec, struct error *err)
{
	const struct memory_policy *policy = spec->platform.memory_policy;
	unsigned long nodes[1024 / (8 * sizeof(long))] = {0};
	const struct named_value *mode;
	int count = 0;

	if (!policy)
		return 0;
	mode = policy->mode ? named_value_find(memory_policy_mode_names, policy->mode) : NULL;
	if (!mode)
		return fail(err, "linux.memoryPolicy.mode: invalid memory policy mode: \"%s\"",
			    policy->mode ? policy->mode : "");
	if (policy->nodes && !parse_bit_list(policy->nodes, nodes, 8 * sizeof(nodes)))
		return fail(err, "linux.memoryPolicy.nodes: invalid memory policy nodes: \"%s\"",
			    policy->nodes);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		count += __builtin_popcountl(nodes[i]);
	if (mode->value == MPOL_DEFAULT || mode->value == MPOL_LOCAL) {
		if (count)
			return fail(err, "linux.memoryPolicy: mode requires 0 nodes but got %d",
				    count);
	} else if (!count && mode->value != MPOL_PREFERRED) {
		return fail(err, "linux.memoryPolicy: mode requires at least one node");
	}
	return 0;
}

static int check_hooks(const struct spec *spec, struct error *err)
{
	for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
		FOR_EACH(hook, &spec->hooks.of[kind])
			if (hook->path[0] != '/')
				return fail(err, "hooks.%s[%td].path: must be absolute",
					    hook_kind_name(kind),
					    hook - spec->hooks.of[kind].items);
	return 0;
}

/* Continues the JSON path that the error begins with. */
static int fail_below(struct error *err, const char *path)
{
	return fail_code(err, err->code, "%s.%s", path, err->text);
}

static int check_parts(const struct spec *spec, struct error *err)
{
	const struct platform *platform = &spec->platform;

	if (spec->version && !text_after(spec->version, "1."))
		return fail(err, "ociVersion: \"%s\" is not a version 1.x", spec->version);
	if (spec->process && process_validate(spec->process, err) < 0)
		return fail_below(err, "process");
	if (resources_validate(&platform->resources, err) < 0)
		return fail_below(err, "linux.resources");
	if (platform->seccomp && filter_profile_validate(platform->seccomp, err) < 0)
		return fail_below(err, "linux.seccomp");
	if (platform->personality && platform->personality->flags.count)
		return fail(err, "linux.personality.flags: no flag is defined");
	return 0;
}

static int settle_mount(struct arena *arena, const char *bundle, const struct spec *spec,
			struct mount *mount, struct error *err)
{
	struct mount_options options = mount_options_parse(arena, mount);
	bool has_mappings = mount->uid_mappings.count || mount->gid_mappings.count;

	if (options.bind && !mount->source)
		return fail(err, "source: a bind needs one");
	if (!options.bind && !mount->type)
		return fail(err, "type: missing, and no option says \"bind\"");
	if (options.idmap && !options.bind)
		return fail(err, "options: only binds can be idmapped");
	if (has_mappings && (!mount->uid_mappings.count || !mount->gid_mappings.count))
		return fail(err, "uidMappings: an idmapped mount needs uid and gid mappings");
	if (options.copy_up && !text_equal(mount->type, "tmpfs"))
		return fail(err, "options: tmpcopyup is only for tmpfs");
	if (check_mappings("uidMappings", &mount->uid_mappings, err) < 0 ||
	    check_mappings("gidMappings", &mount->gid_mappings, err) < 0)
		return -1;

	if (options.bind && mount->source[0] != '/')
		mount->source = arena_printf(arena, "%s/%s", bundle, mount->source);
	mount->destination = path_absolute(arena, "/", mount->destination);

	/* runc takes a destination spelled with the host's path of the rootfs for one inside it. */
	if (!text_equal(spec->root.path, "/") && path_below(mount->destination, spec->root.path))
		mount->destination =
			path_absolute(arena, "/", path_below(mount->destination, spec->root.path));
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void leave_to_arena(void *path)
{
	(void)path;
}

static void drop_repeated_masks(struct arena *arena, struct strings *paths)
{
	struct strings once = {0};
	void *seen = NULL;

	FOR_EACH(path, paths) {
		const char *clean = path_absolute(arena, "/", *path);
		const char *const *first = tsearch(clean, &seen, compare_paths);

		if (!first || *first == clean)
			strings_add(arena, &once, *path);
	}
	tdestroy(seen, leave_to_arena);
	*paths = once;
}

int spec_settle(struct arena *arena, const char *bundle, struct spec *spec, struct error *err)
{
	static int (*const checks[])(const struct spec *, struct error *) = {
		check_parts,   check_namespaces, check_platform_mappings,
		check_sysctls, check_devices,	 check_memory_policy,
		check_hooks,
	};
	struct filter_profile *seccomp = spec->platform.seccomp;

	if (seccomp && !seccomp->default_action && !seccomp->syscalls.count)
		spec->platform.seccomp = NULL;
	FOR_EACH(device, &spec->platform.devices)
		if (device->path[0] == '/')
			device->path = path_absolute(arena, "/", device->path);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i](spec, err) < 0)
			return -1;
	if (spec->mounts.count > SPEC_MAX_MOUNTS)
		return fail(err, "mounts: more than the limit of %d", SPEC_MAX_MOUNTS);

	drop_repeated_masks(arena, &spec->platform.masked_paths);
	spec->root.path = path_absolute(arena, bundle, spec->root.path);
	FOR_EACH(mount, &spec->mounts)
		if (settle_mount(arena, bundle, spec, mount, err) < 0)
			return fail_below(err, arena_printf(arena, "mounts[%td]",
							    mount - spec->mounts.items));
	return 0;
}
