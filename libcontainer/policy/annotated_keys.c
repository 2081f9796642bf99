#include "policy/annotated_keys.h"

#include "policy/values.h"

#define SETTING(key, member, order)                                                                \
	{                                                                                          \
		key, offsetof(struct policy, member), order                                        \
	}

static const struct annotated_key keys[] = {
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
	SETTING("kernel.isolation", kernel.isolation, ISOLATION),
};

const struct annotated_key *annotated_key_find(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (text_equal(keys[i].key, key))
			return &keys[i];
	return NULL;
}

const char *annotated_key_nearest(struct arena *arena, const char *key)
{
	struct strings names = {0};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		strings_add(arena, &names, keys[i].key);
	return text_nearest(&names, key);
}

static int decode_setting(struct arena *arena, const struct json *value, void *out,
			  struct error *err)
{
	const char *key = scalar_text(value);

	if (!annotated_key_find(key))
		return fail_at(value, err, "no annotation can set this; the nearest is \"%s\"",
			       annotated_key_nearest(arena, key));
	*(const char **)out = key;
	return 0;
}

static void encode_setting(struct json_writer *out, const char *key, const void *in)
{
	json_encode(out, key, &json_string, in);
}

const struct json_type annotated_key_type = JSON_CUSTOM(char *, decode_setting, encode_setting);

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

bool annotated_key_loosens(const struct annotated_key *setting, const struct policy *before,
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
	case ISOLATION:
		return after->kernel.isolation < before->kernel.isolation;
	case SHORTER_STRINGS:
		return adds_string(old, new);
	case SHORTER_RULES:
		return adds_rule(&before->traffic, &after->traffic);
	}
	return true;
}
