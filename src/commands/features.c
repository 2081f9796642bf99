/* `features`: what this build understands, from the very tables that read a config. */
#include "checkpoint/criu.h"
#include "commands/command.h"
#include "confine/credentials.h"
#include "confine/filter.h"
#include "spec/mount_options.h"

static void put_names(struct json_writer *out, const char *key, const struct named_value *row)
{
	json_open_array(out, key);
	for (; row->name; row++)
		json_put_string(out, NULL, row->name);
	json_close_array(out);
}

static void put_enabled(struct json_writer *out, const char *key, const char *members)
{
	struct strings names = text_split(out->text.arena, members, " ");

	json_open_object(out, key);
	FOR_EACH(name, &names)
		json_put_bool(out, *name, true);
	json_close_object(out);
}

static void put_seccomp(struct json_writer *out)
{
	struct strings supported = filter_supported_flags(out->text.arena);

	json_open_object(out, "seccomp");
	json_put_bool(out, "enabled", true);
	put_names(out, "actions", filter_action_names);
	put_names(out, "operators", filter_operator_names);
	put_names(out, "archs", filter_architecture_names);
	put_names(out, "knownFlags", filter_flag_names);
	json_encode(out, "supportedFlags", &json_strings, &supported);
	json_close_object(out);
}

static void put_linux(struct json_writer *out)
{
	json_open_object(out, "linux");
	put_names(out, "namespaces", namespace_names);
	put_names(out, "capabilities", capability_names);
	put_enabled(out, "cgroup", "v1 v2 systemd systemdUser rdma");
	put_seccomp(out);
	put_enabled(out, "apparmor", "enabled");
	put_enabled(out, "selinux", "enabled");
	put_enabled(out, "intelRdt", "enabled schemata monitoring");
	json_open_object(out, "memoryPolicy");
	put_names(out, "modes", memory_policy_mode_names);
	put_names(out, "flags", memory_policy_flag_names);
	json_close_object(out);
	json_open_object(out, "mountExtensions");
	put_enabled(out, "idmap", "enabled");
	json_close_object(out);
	put_enabled(out, "netDevices", "enabled");
	json_close_object(out);
}

static int run(struct invocation *call, struct error *err)
{
	struct json_writer out = {.text.arena = call->arena, .indent = "    "};
	struct strings options = mount_option_names(call->arena);
	struct strings unsafe =
		text_split(call->arena, "org.systemd.property. redoubt. org.criu.config", " ");
	const char *libseccomp = filter_library_version(call->arena);

	json_open_object(&out, NULL);
	json_put_string(&out, "ociVersionMin", "1.0.0");
	json_put_string(&out, "ociVersionMax", OCI_VERSION);
	json_open_array(&out, "hooks");
	for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
		json_put_string(&out, NULL, hook_kind_name(kind));
	json_close_array(&out);
	json_encode(&out, "mountOptions", &json_strings, &options);
	put_linux(&out);
	json_open_object(&out, "annotations");
	if (libseccomp)
		json_put_string(&out, "io.github.seccomp.libseccomp.version", libseccomp);
	json_put_string(&out, "org.opencontainers.runc.checkpoint.enabled",
			criu_find(call->arena, err) ? "true" : "false");
	json_put_string(&out, "redoubt.version", PACKAGE_VERSION);
	json_close_object(&out);
	json_encode(&out, "potentiallyUnsafeConfigAnnotations", &json_strings, &unsafe);
	json_close_object(&out);
	print_json(&out);
	return 0;
}

const struct command features_command = {
	.name = "features",
	.summary = "print what this build supports",
	.parsed_output = true,
	.run = run,
};
