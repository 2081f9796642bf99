#include "container/record.h"

#include "base/file.h"

#define BLUEPRINT_FILE "setup.json"
#define STATE_FILE "state.json"

/* Either file. */
struct record {
	uint32_t version;
	const struct summary *summary;
	const struct blueprint *blueprint;
};

static const struct json_type pid_type = JSON_INTEGER(int32_t, 0, INT32_MAX);

static const struct json_type isolation_type = JSON_ENUM("kernel", isolation_names);

static const struct json_field summary_fields[] = {
	JSON_FIELD(struct summary, bundle, "bundle", json_string, JSON_REQUIRED),
	JSON_FIELD(struct summary, rootfs, "rootfs", json_string, JSON_REQUIRED),
	JSON_FIELD(struct summary, created, "created", json_string, JSON_REQUIRED),
	JSON_FIELD(struct summary, policy, "policy", json_string, JSON_REQUIRED),
	JSON_FIELD(struct summary, annotations, "annotations", json_pairs),
	JSON_FIELD(struct summary, cgroup, "cgroup", cgroup_type, JSON_REQUIRED),
	JSON_FIELD(struct summary, pid, "pid", pid_type),
	JSON_FIELD(struct summary, start_time, "startTime", json_u64),
	JSON_FIELD(struct summary, own_pid_namespace, "ownPidNamespace", json_bool),
	JSON_FIELD(struct summary, needs_blueprint, "needsSetup", json_bool),
	JSON_FIELD(struct summary, isolation, "kernel", isolation_type),
	JSON_FIELD(struct summary, network_stack, "networkStack", json_string),
	JSON_FIELD(struct summary, notes, "notes", changes_type),
	{0},
};
static const struct json_type summary_type = JSON_STRUCT(struct summary, summary_fields);
static const struct json_type summary_pointer = JSON_POINTER(summary_type);

static const struct json_field blueprint_fields[] = {
	JSON_FIELD(struct blueprint, spec, "config", spec_type, JSON_REQUIRED),
	JSON_FIELD(struct blueprint, policy, "policy", policy_type, JSON_REQUIRED),
	JSON_FIELD(struct blueprint, hardening, "hardening", hardening_type, JSON_REQUIRED),
	JSON_FIELD(struct blueprint, changes, "changes", changes_type),
	JSON_FIELD(struct blueprint, uid_mappings, "uidMappings", id_mappings_type),
	JSON_FIELD(struct blueprint, gid_mappings, "gidMappings", id_mappings_type),
	JSON_FIELD(struct blueprint, audit_log, "auditLog", json_string),
	JSON_FIELD(struct blueprint, config_sha256, "configSha256", json_string),
	JSON_FIELD(struct blueprint, no_new_keyring, "noNewKeyring", json_bool),
	JSON_FIELD(struct blueprint, transient, "transient", json_bool),
	{0},
};
static const struct json_type blueprint_type = JSON_STRUCT(struct blueprint, blueprint_fields);
static const struct json_type blueprint_pointer = JSON_POINTER(blueprint_type);

static const struct json_field record_fields[] = {
	JSON_FIELD(struct record, version, "version", json_u32),
	JSON_FIELD(struct record, summary, "summary", summary_pointer),
	JSON_FIELD(struct record, blueprint, "setup", blueprint_pointer),
	{0},
};
static const struct json_type record_type = JSON_STRUCT(struct record, record_fields);

static int write_record(int dir, const char *name, const struct record *record, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text text = json_encode_text(&arena, &record_type, record, NULL);

	return file_replace(dir, name, text.data, text.length, 0600, err);
}

int record_write_blueprint(int dir, const struct summary *summary,
			   const struct blueprint *blueprint, struct error *err)
{
	return write_record(dir, BLUEPRINT_FILE,
			    &(struct record){RECORD_VERSION, summary, blueprint}, err);
}

int record_write_state(int dir, const struct summary *summary, struct error *err)
{
	return write_record(dir, STATE_FILE, &(struct record){RECORD_VERSION, summary, NULL}, err);
}

static int decode_member(struct arena *arena, const struct json *root, const char *key,
			 const struct json_type *type, void *out, struct error *err)
{
	const struct json *member = json_member(root, key);

	return member ? json_decode(arena, member, type, out, err) : fail(err, "no \"%s\"", key);
}

int record_parse(struct arena *arena, const struct text *text, struct summary *summary,
		 struct blueprint *blueprint, struct error *err)
{
	struct summary read_summary = {0};
	struct blueprint read_blueprint = {0};
	uint32_t version = 0;
	struct json *root;

	if (json_parse_own(arena, text_string(text), text->length, &root, err) < 0 ||
	    decode_member(arena, root, "version", &json_u32, &version, err) < 0)
		return -1;
	if (version > RECORD_VERSION)
		return fail_code(err, ENOTSUP, "format %u is from a later release of redoubt",
				 version);
	if (decode_member(arena, root, "summary", &summary_type, &read_summary, err) < 0 ||
	    (blueprint &&
	     decode_member(arena, root, "setup", &blueprint_type, &read_blueprint, err) < 0))
		return -1;
	*summary = read_summary;
	if (blueprint)
		*blueprint = read_blueprint;
	return 0;
}

static int read_record(struct arena *arena, int dir, const char *name, struct summary *summary,
		       struct blueprint *blueprint, struct error *err)
{
	struct text text = {.arena = arena};

	if (file_read(dir, name, JSON_OWN_FACTOR * JSON_MAX_BYTES, &text, err) < 0)
		return -1;
	if (record_parse(arena, &text, summary, blueprint, err) == 0)
		return 0;
	if (err->code != ENOTSUP)
		err->code = EBADMSG;
	return fail_context(err, "%s", name);
}

int record_read_state(struct arena *arena, int dir, struct summary *summary, struct error *err)
{
	return read_record(arena, dir, STATE_FILE, summary, NULL, err);
}

int record_read_blueprint(struct arena *arena, int dir, struct summary *summary,
			  struct blueprint *blueprint, struct error *err)
{
	return read_record(arena, dir, BLUEPRINT_FILE, summary, blueprint, err);
}
