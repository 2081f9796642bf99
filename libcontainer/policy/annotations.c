/* Annotations, which can come from an image or a tenant, and so are believed only so far. */
#include "policy/pass.h"
#include "policy/values.h"

#define PREFIX "redoubt."
#define SYSTEMD_PREFIX "org.systemd.property."
#define SANDBOX_ID_LENGTH 64

/* How two values of a setting compare. */
enum order {
	LOWER_OR_NONE, /* a uint64_t: lower is tighter, but 0 is no limit */
	LOWER,	       /* a uint64_t */
	TRUE_IS_TIGHT,
	FALSE_IS_TIGHT,
	ROOTFS,
	PROFILE,
	SHORTER_STRINGS, /* a subset is tighter */
	SHORTER_RULES,
};

#define SETTING(key, member, order)                                                                \
	{                                                                                          \
		key, offsetof(struct policy, member), order                                        \
	}

static const struct setting {
	const char *key;
	size_t offset;
	enum order order;
} settings[] = {
	SETTING("rootfs", rootfs, ROOTFS),
	SETTING("scratch.size", scratch.bytes, LOWER),
	SETTING("scratch.extra_paths", scratch.extra_paths, SHORTER_STRINGS),
	SETTING("scratch.keep", scratch.keep, FALSE_IS_TIGHT),
	SETTING("non_root", non_root, TRUE_IS_TIGHT),
	SETTING("no_new_privs", no_new_privs, TRUE_IS_TIGHT),
	SETTING("pids.max", pids.max, LOWER_OR_NONE),
	SETTING("memory.max", memory.max.bytes, LOWER_OR_NONE),
	SETTING("memory.no_swap", memory.no_swap, TRUE_IS_TIGHT),
	SETTING("cpu.max", millicpus.max, LOWER_OR_NONE),
	SETTING("deadline", deadline_ms, LOWER_OR_NONE),
	SETTING("seccomp.profile", syscalls.profile, PROFILE),
	SETTING("seccomp.allow", syscalls.allow, SHORTER_STRINGS),
	SETTING("seccomp.allow_32bit", syscalls.allow_32bit, FALSE_IS_TIGHT),
	SETTING("seccomp.allow_set_id", syscalls.allow_set_id, FALSE_IS_TIGHT),
	SETTING("network.filter", traffic.filtered, TRUE_IS_TIGHT),
	SETTING("network.allow", traffic.allow, SHORTER_RULES),
	SETTING("capabilities.allow", capabilities.allow, SHORTER_STRINGS),
};

static const struct setting *find_setting(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (text_equal(settings[i].key, key))
			return &settings[i];
	return NULL;
}

static const char *nearest_setting(struct arena *arena, const char *key)
{
	struct strings keys = {0};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		strings_add(arena, &keys, settings[i].key);
	return text_nearest(&keys, key);
}

static int decode_setting(struct arena *arena, const struct json *value, void *out,
			  struct error *err)
{
	const char *key = scalar_text(value);

	if (!find_setting(key))
		return fail_at(value, err, "no annotation can set this; the nearest is \"%s\"",
			       nearest_setting(arena, key));
	*(const char **)out = key;
	return 0;
}

static void encode_setting(struct json_writer *out, const char *key, const void *in)
{
	json_encode(out, key, &json_string, in);
}

const struct json_type annotated_setting_type = JSON_CUSTOM(char *, decode_setting, encode_setting);

static int profile_rank(const char *name)
{
	return name ? named_value_find(profile_strictness, name)->value : 0;
}

static bool adds_string(const struct strings *before, const struct strings *after)
{
	FOR_EACH(item, after)
		if (!strings_contain(before, *item))
			return true;
	return false;
}

static bool adds_rule(const struct traffic_policy *before, const struct traffic_policy *after)
{
	FOR_EACH(rule, &after->allow) {
		bool known = false;

		FOR_EACH(old, &before->allow)
			known |= memcmp(old, rule, sizeof(*rule)) == 0;
		if (!known)
			return true;
	}
	return false;
}

static bool loosens(const struct setting *setting, const struct policy *before,
		    const struct policy *after)
{
	static const int rootfs_rank[] = {[ROOTFS_EPHEMERAL] = 1, [ROOTFS_READ_ONLY] = 2};
	const void *old = (const char *)before + setting->offset;
	const void *new = (const char *)after + setting->offset;

	switch (setting->order) {
	case LOWER_OR_NONE: /* 0 wraps around to the top */
		return *(const uint64_t *)new - 1 > *(const uint64_t *)old - 1;
	case LOWER:
		return *(const uint64_t *)new > *(const uint64_t *)old;
	case TRUE_IS_TIGHT:
		return *(const bool *)new < *(const bool *)old;
	case FALSE_IS_TIGHT:
		return *(const bool *)new > *(const bool *)old;
	case ROOTFS:
		return rootfs_rank[after->rootfs] < rootfs_rank[before->rootfs];
	case PROFILE:
		return profile_rank(after->syscalls.profile) <
		       profile_rank(before->syscalls.profile);
	case SHORTER_STRINGS:
		return adds_string(old, new);
	case SHORTER_RULES:
		return adds_rule(&before->traffic, &after->traffic);
	}
	return true;
}

/* Reads the value as a policy file with that one setting, so that both are checked alike. */
static int read_value(struct arena *arena, const struct setting *setting, const char *value,
		      struct policy *policy, struct error *err)
{
	struct strings path = text_split(arena, setting->key, ".");
	const char *key = path.items[path.count - 1];
	struct json_writer out = {.text.arena = arena};

	for (size_t i = 0; i < path.count; i++)
		json_open_object(&out, i ? path.items[i - 1] : NULL);
	if (setting->order == SHORTER_STRINGS || setting->order == SHORTER_RULES) {
		struct strings items = text_split(arena, value, ", ");

		json_encode(&out, key, &json_strings, &items);
	} else if (text_equal(value, "true") || text_equal(value, "false")) {
		json_put_raw(&out, key, value);
	} else {
		json_put_string(&out, key, value);
	}
	for (size_t i = 0; i < path.count; i++)
		json_close_object(&out);
	if (json_decode_text(arena, out.text.data, out.text.length, &policy_type, policy, err) < 0)
		return -1;
	return policy->memory.max.percent ? fail(err, "memory.max: expected a size") : 0;
}

/* No setting would let it pass, so this is not worded as the other refusals are. */
static void refuse_mistake(const struct pass *pass, const struct pair *annotation, const char *why)
{
	*list_add(pass->arena, pass->changes) = (struct change){
		.setting = "open_to_annotations",
		.text = arena_printf(
			pass->arena,
			"policy \"%.200s\" refuses the annotation %.100s (%s); correct "
			"it or remove it",
			pass->policy->name, annotation->key, why),
		.refused = true,
	};
}

static void apply_annotation(const struct pass *pass, const struct pair *annotation,
			     struct policy *policy)
{
	const char *key = text_after(annotation->key, PREFIX);
	const struct setting *setting = find_setting(key);
	struct policy changed = *policy;
	struct error mistake;

	if (!setting) {
		refuse_mistake(pass, annotation,
			       arena_printf(pass->arena, "unknown; the nearest is " PREFIX "%s",
					    nearest_setting(pass->arena, key)));
	} else if (read_value(pass->arena, setting, annotation->value, &changed, &mistake) < 0) {
		refuse_mistake(pass, annotation, mistake.text);
	} else if (loosens(setting, policy, &changed) &&
		   !strings_contain(&policy->open_annotations, key)) {
		pass_refuse(pass, arena_printf(pass->arena, "list \"%s\" under", key),
			    "open_to_annotations",
			    "the annotation %s=%.100s, which would loosen it", annotation->key,
			    annotation->value);
	} else {
		*policy = changed;
		pass_note(pass, setting->key, "set to \"%.100s\" by an annotation",
			  annotation->value);
	}
}

bool policy_overlays_rootfs(struct arena *arena, const struct policy *policy,
			    const struct spec *spec)
{
	const char *value = pairs_get(&spec->annotations, PREFIX "rootfs");
	struct policy asked = *policy;
	struct error told_later;

	if (value)
		read_value(arena, find_setting("rootfs"), value, &asked, &told_later);
	return asked.rootfs != ROOTFS_AS_CONFIGURED;
}

/* Others could lift a limit, or start units of the host. */
static void check_systemd_property(const struct pass *pass, const char *name)
{
	static const char *const sent_by_engines[] = {
		"After",	  "CollectMode",     "DefaultDependencies",
		"TimeoutStopSec", "TimeoutStopUSec", "KillSignal",
		"KillMode",	  "RuntimeMaxSec",   "RuntimeMaxUSec",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sent_by_engines); i++)
		if (text_equal(name, sent_by_engines[i]))
			return;
	if (!strings_contain(&pass->policy->kernel.allow_systemd_properties, name))
		pass_refuse(pass, LIST_IT, "kernel.allow_systemd_properties",
			    "the systemd property %.100s, which an annotation sets", name);
}

void apply_annotations(const struct pass *pass, const struct spec *spec, struct policy *policy)
{
	FOR_EACH(annotation, &spec->annotations) {
		if (text_after(annotation->key, PREFIX))
			apply_annotation(pass, annotation, policy);
		else if (policy->kernel.restricted && text_after(annotation->key, SYSTEMD_PREFIX))
			check_systemd_property(pass, text_after(annotation->key, SYSTEMD_PREFIX));
	}
}

/*
 * An image can carry the annotation that says "sandbox". It cannot know the random id that the
 * engine is going to give the container, which ends the cgroup's path: only a pod's pause container
 * has its own id as the id of its sandbox.
 */
bool is_pause_container(const struct spec *spec)
{
	static const struct {
		const char *type, *sandbox_id;
	} engines[] = {
		{"io.kubernetes.cri.container-type", "io.kubernetes.cri.sandbox-id"},
		{"io.kubernetes.cri-o.ContainerType", "io.kubernetes.cri-o.SandboxID"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *id = pairs_get(&spec->annotations, engines[i].sandbox_id);

		if (text_equal(pairs_get(&spec->annotations, engines[i].type), "sandbox") && id &&
		    strlen(id) == SANDBOX_ID_LENGTH && !id[strspn(id, "0123456789abcdef")] &&
		    spec->platform.cgroups_path && text_ends_with(spec->platform.cgroups_path, id))
			return true;
	}
	return false;
}
