/* Capabilities: those that engines grant unasked are kept or dropped, and others refused. */
#include "policy/needs.h"
#include "policy/steps.h"

#define SETTING "capabilities.allow"
#define MAX_NAMED_CAPABILITIES 3
#define MANY_CAPABILITIES 20 /* of the 27 that engines do not grant unasked */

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

/* Installing a package may need it. What it leaves behind is as dangerous as a set-id file. */
static bool may_set_file_capabilities(const struct pass *pass)
{
	const struct hardening *hardening = pass->hardening;

	return pass->policy->remap && hardening->rootfs != ROOTFS_READ_ONLY &&
	       hardening->syscalls.allow_set_id && !hardening->root_exposed &&
	       !hardening->binds_exposed;
}

static bool is_kept(const struct pass *pass, const struct named_value *usual)
{
	return !pass->policy->non_root &&
	       (usual->value == KEPT ||
		(text_equal(usual->name, "CAP_SETFCAP") && may_set_file_capabilities(pass)));
}

/* No listing lets a container leave a file capability where the host's users could use it. */
static bool is_listed(const struct pass *pass, const char *name)
{
	return strings_contain(&pass->policy->capabilities.allow, name) &&
	       !(text_equal(name, "CAP_SETFCAP") &&
		 (pass->hardening->root_exposed || pass->hardening->binds_exposed));
}

static void filter_capabilities(const struct pass *pass, struct strings *set, bool keep_usual,
				struct verdicts *verdicts)
{
	const struct policy *policy = pass->policy;
	struct strings kept = {0};

	FOR_EACH(name, set) {
		const struct named_value *usual = named_value_find(usual_capabilities, *name);

		if (is_listed(pass, *name) || (usual && (keep_usual || is_kept(pass, usual))))
			strings_add(pass->arena, &kept, *name);
		else if (usual || !policy->capabilities.restricted)
			remember(pass->arena, &verdicts->dropped, *name);
		else
			remember(pass->arena, &verdicts->refused, *name);
	}
	*set = kept;
}

static void refuse_privileged(const struct pass *pass, struct strings names)
{
	size_t more = names.count - MAX_NAMED_CAPABILITIES;

	names.count -= more;
	pass_refuse(pass,
		    NO_POLICY(SETTING, "ask only for what it needs and list that under " SETTING
				       ", or use the runtime redoubt-compat"),
		    "a privileged container, with %s and %zu more",
		    text_join(pass->arena, &names, ", "), more);
}

static void refuse_capabilities(const struct pass *pass, const struct strings *names)
{
	struct way_out way = LIST_IT(SETTING, names->items[0]);

	if (names->count >= MANY_CAPABILITIES && strings_contain(names, "CAP_SYS_ADMIN") &&
	    strings_contain(names, "CAP_SYS_MODULE")) {
		refuse_privileged(pass, *names);
		return;
	}
	if (names->count > 1)
		way.verb = "list them under";
	FOR_EACH(name, names) {
		advice_list(pass->arena, &way.more, SETTING, *name, NULL);
		if (!is_known_capability(*name))
			way = NO_POLICY(SETTING, arena_printf(pass->arena,
							      "correct \"%.100s\", which " SETTING
							      " cannot list",
							      text_printable(pass->arena, *name)));
	}
	pass_refuse(pass, way, "the %s %s", names->count > 1 ? "capabilities" : "capability",
		    text_join(pass->arena, names, ", "));
}

/* A policy that lists one and stops there looks as if it should work. */
static void note_powerless(const struct pass *pass, const struct strings *held)
{
	struct strings powerless = {0};

	FOR_EACH(name, &pass->policy->capabilities.allow)
		if (pass->remaps && capability_needs_host_ids(*name) &&
		    strings_contain(held, *name))
			strings_add(pass->arena, &powerless, *name);
	if (powerless.count)
		pass_note(pass, "remap",
			  "%s can act only on namespaces that the container makes itself, unless "
			  "\"remap\" is false",
			  text_join(pass->arena, &powerless, ", "));
}

/*
 * A program with a file capability, such as ping, does not even start unless the bounding set has
 * it. Under no_new_privs that set grants nothing, and a read-only root is nosuid anyway.
 */
static bool keeps_bounding_set(const struct pass *pass)
{
	return pass->policy->no_new_privs && pass->hardening->rootfs != ROOTFS_READ_ONLY;
}

void restrict_capabilities(const struct pass *pass, struct process *process)
{
	struct verdicts verdicts = {0};
	struct capabilities *sets;

	if (!process->capabilities ||
	    !(pass->policy->capabilities.restricted || pass->policy->non_root))
		return;
	/* A process of exec may share these with the container's own. */
	sets = arena_copy(pass->arena, process->capabilities, sizeof(*sets));
	process->capabilities = sets;
	filter_capabilities(pass, &sets->bounding, keeps_bounding_set(pass), &verdicts);
	filter_capabilities(pass, &sets->effective, false, &verdicts);
	filter_capabilities(pass, &sets->inheritable, false, &verdicts);
	filter_capabilities(pass, &sets->permitted, false, &verdicts);
	filter_capabilities(pass, &sets->ambient, false, &verdicts);
	if (verdicts.refused.count)
		refuse_capabilities(pass, &verdicts.refused);
	note_powerless(pass, &sets->bounding);
	if (verdicts.dropped.count && pass->policy->non_root)
		pass_note(pass, "non_root",
			  "the capabilities are dropped, as a plain user has none");
	else if (verdicts.dropped.count)
		pass_note(pass, SETTING, "%s dropped: few programs need that",
			  text_join(pass->arena, &verdicts.dropped, ", "));
}
