#include "checkpoint/manifest.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

static const struct json_field mount_fields[] = {
	JSON_FIELD(struct saved_mount, point, "point", json_string, JSON_REQUIRED),
	JSON_FIELD(struct saved_mount, entries, "entries", json_u64),
	JSON_FIELD(struct saved_mount, bytes, "bytes", json_u64),
	{0},
};
static const struct json_type mount_type = JSON_STRUCT(struct saved_mount, mount_fields);
static const struct json_type mounts_type = JSON_LIST(mount_type);
static const struct json_type files_type = JSON_MAP(json_u64);
static const struct json_type version_type = JSON_INTEGER(uint32_t, 1, UINT32_MAX);

static const struct json_field manifest_fields[] = {
	JSON_FIELD(struct manifest, version, "version", version_type, JSON_REQUIRED),
	JSON_FIELD(struct manifest, complete, "complete", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct manifest, pre_dump, "pre_dump", json_bool),
	JSON_FIELD(struct manifest, has_parent, "has_parent", json_bool),
	JSON_FIELD(struct manifest, policy, "policy", policy_type, JSON_REQUIRED),
	JSON_FIELD(struct manifest, remap, "remap", json_bool),
	JSON_FIELD(struct manifest, allows_set_id, "allows_set_id", json_bool),
	JSON_FIELD(struct manifest, deadline_left_ms, "deadline_left_ms", json_u64),
	JSON_FIELD(struct manifest, files, "files", files_type),
	JSON_FIELD(struct manifest, mounts, "mounts", mounts_type),
	{0},
};
static const struct json_type manifest_type = JSON_STRUCT(struct manifest, manifest_fields);

/* Whether it is one of the files that hold the state. Logs and statistics do not. */
static bool manifest_covers(const char *name)
{
	return text_ends_with(name, ".img") || strcmp(name, "descriptors.json") == 0 ||
	       text_ends_with(name, ".same");
}

static int write_manifest(struct arena *arena, int image, const struct manifest *manifest,
			  struct error *err)
{
	struct text text = json_encode_text(arena, &manifest_type, manifest, "\t");

	return file_replace(image, MANIFEST_FILE, text.data, text.length, 0600, err);
}

/* Leaves all zeroes where there is none. */
static int load(struct arena *arena, int image, struct manifest *manifest, struct error *err)
{
	const struct json *version;
	struct json *root;

	*manifest = (struct manifest){0};
	if (json_parse_file(arena, image, MANIFEST_FILE, &root, err) < 0)
		return err->code == ENOENT ? 0 : fail_context(err, "it is cut short or damaged");
	version = json_member(root, "version");
	if (version && json_decode(arena, version, &version_type, &manifest->version, err) == 0 &&
	    manifest->version > MANIFEST_VERSION)
		return fail_code(err, ENOTSUP, "format %u is from a later release of redoubt",
				 manifest->version);
	if (json_decode(arena, root, &manifest_type, manifest, err) < 0)
		return fail_context(err, MANIFEST_FILE);
	return 0;
}

int manifest_begin(const struct subject *subject, int image, struct manifest *manifest,
		   struct error *err)
{
	struct manifest earlier;
	struct error ignored;

	if (load(subject->arena, image, &earlier, &ignored) < 0)
		earlier.files.count = 0;
	*manifest = (struct manifest){.version = MANIFEST_VERSION,
				      .policy = *subject->policy,
				      .remap = subject->hardening->remap,
				      .allows_set_id = subject->hardening->syscalls.allow_set_id};
	if (write_manifest(subject->arena, image, manifest, err) < 0)
		return -1;

	/* CRIU writes only the files that it needs, and keeps a link that is there. */
	FOR_EACH(file, &earlier.files)
		if (manifest_covers(file->key) && !strchr(file->key, '/'))
			unlinkat(image, file->key, 0);
	if (link_read(subject->arena, image, PARENT_LINK) && unlinkat(image, PARENT_LINK, 0) < 0)
		return fail_errno(err, "remove the link " PARENT_LINK);
	return 0;
}

int manifest_finish(struct arena *arena, int image, struct manifest *manifest, struct error *err)
{
	struct strings names;
	struct stat status;

	if (directory_list(arena, image, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names) {
		if (!manifest_covers(*name) || (manifest->sends_pages && text_after(*name, "page")))
			continue;
		if (fstatat(image, *name, &status, 0) < 0)
			return fail_errno(err, "stat %s", *name);
		*list_add(arena, &manifest->files) =
			(struct image_file){*name, (uint64_t)status.st_size};
	}
	manifest->has_parent = link_read(arena, image, PARENT_LINK) != NULL;
	manifest->complete = true;
	return write_manifest(arena, image, manifest, err);
}

static int load_whole(struct arena *arena, int image, struct manifest *manifest, struct error *err)
{
	struct stat status;

	if (load(arena, image, manifest, err) < 0)
		return -1;
	if (manifest->version && !manifest->complete)
		return fail(err, "it is cut short: the checkpoint that began it did not finish");
	FOR_EACH(file, &manifest->files) {
		if (fstatat(image, file->key, &status, 0) < 0)
			return errno == ENOENT
				       ? fail(err, "it is cut short: %s is missing", file->key)
				       : fail_errno(err, "stat %s", file->key);
		if ((uint64_t)status.st_size != file->value)
			return fail(err,
				    "it is cut short or changed: %s has %jd bytes, not %" PRIu64,
				    file->key, (intmax_t)status.st_size, file->value);
	}
	return 0;
}

int manifest_read(struct arena *arena, int image, struct manifest *manifest, struct error *err)
{
	AUTO_CLOSE int parent = -1;
	struct manifest link;

	if (load_whole(arena, image, manifest, err) < 0)
		return -1;
	if (manifest->pre_dump)
		return fail(err, "it is only a pre-dump");
	link = *manifest;
	for (int depth = 0; link.has_parent; depth++) {
		if (depth == MOST_PARENTS)
			return fail(err, "it builds on more than %d pre-dumps", MOST_PARENTS);
		fd_replace(&parent, openat(depth ? parent : image, PARENT_LINK,
					   O_RDONLY | O_DIRECTORY | O_CLOEXEC));
		if (parent < 0)
			return fail(err,
				    "it is cut short: a pre-dump that it builds on is missing");
		if (load_whole(arena, parent, &link, err) < 0)
			return fail_context(err, "a pre-dump that it builds on");
	}
	return 0;
}

/* The text of all that a policy does. What it is called makes no difference. */
static const char *effect_of(struct arena *arena, struct policy policy,
			     const struct policy *unsettled)
{
	policy.name = policy.extends = policy.description = NULL;
	if (unsettled->memory.fallback.percent)
		policy.memory.fallback.bytes = 0;
	if (unsettled->memory.max.percent)
		policy.memory.max.bytes = 0;
	return json_encode_text(arena, &policy_type, &policy, NULL).data;
}

int manifest_judge(const struct manifest *manifest, const struct subject *subject,
		   const struct policy *unsettled, struct error *err)
{
	const struct policy *policy = subject->policy;
	const char *its_name = manifest->policy.name ?: "";

	if (!manifest->version && subject->hardening->checkpoint)
		return fail_code(err, EPERM,
				 "it has no " MANIFEST_FILE
				 ", so it is cut short, or was made under "
				 "another policy than \"%s\"; runc's images take compat",
				 policy->name);
	if (!manifest->version)
		return 0;
	if (!text_equal(effect_of(subject->arena, manifest->policy, unsettled),
			effect_of(subject->arena, *policy, unsettled)))
		return fail_code(err, EPERM, "it was made under another policy: \"%s\", %s \"%s\"",
				 its_name,
				 text_equal(its_name, policy->name) ? "before a change to" : "not",
				 policy->name);
	if (manifest->remap != subject->hardening->remap)
		return fail_code(
			err, EPERM,
			"it was made %s the policy's \"remap\", and this config runs %s it",
			manifest->remap ? "with" : "without", manifest->remap ? "without" : "with");

	/* The filter comes from the image. */
	if (manifest->allows_set_id && !subject->hardening->syscalls.allow_set_id)
		return fail_code(err, EPERM,
				 "its processes may set set-uid modes, which policy \"%s\" forbids "
				 "where the host's users can reach what they write, as here",
				 policy->name);
	return 0;
}
