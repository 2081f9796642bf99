#include "workspace/stored.h"

#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

static const struct json_type ids_type = JSON_LIST(json_u32);

static const struct json_field image_fields[] = {
	JSON_FIELD(struct image, digest, "digest", json_string, JSON_REQUIRED),
	JSON_FIELD(struct image, env, "env", json_strings),
	JSON_FIELD(struct image, workdir, "workdir", json_string),
	JSON_FIELD(struct image, account.uid, "uid", json_u32),
	JSON_FIELD(struct image, account.gid, "gid", json_u32),
	JSON_FIELD(struct image, account.groups, "groups", ids_type),
	JSON_FIELD(struct image, account.home, "home", json_string),
	{0},
};
static const struct json_type image_type = JSON_STRUCT(struct image, image_fields);
static const struct json_type image_pointer_type = JSON_POINTER(image_type);

static const struct json_field basis_fields[] = {
	JSON_FIELD(struct basis, layers, "layers", json_strings),
	JSON_FIELD(struct basis, image_name, "image_name", json_string),
	JSON_FIELD(struct basis, image, "image", image_pointer_type),
	JSON_FIELD(struct basis, rootfs, "rootfs", json_string),
	JSON_FIELD(struct basis, env, "env", json_strings),
	JSON_FIELD(struct basis, workdir, "workdir", json_string),
	{0},
};
static const struct json_type basis_type = JSON_STRUCT(struct basis, basis_fields);

static const struct json_field bind_fields[] = {
	JSON_FIELD(struct job_bind, source, "source", json_string, JSON_REQUIRED),
	JSON_FIELD(struct job_bind, destination, "destination", json_string, JSON_REQUIRED),
	JSON_FIELD(struct job_bind, writable, "writable", json_bool),
	JSON_FIELD(struct job_bind, as_stranger, "as_stranger", json_bool),
	{0},
};
static const struct json_type bind_type = JSON_STRUCT(struct job_bind, bind_fields);
static const struct json_type binds_type = JSON_LIST(bind_type);

#define OF_WORKSPACE(member, ...) JSON_FIELD(struct workspace_record, member, #member, __VA_ARGS__)

static const struct json_field workspace_fields[] = {
	OF_WORKSPACE(version, json_u32, JSON_REQUIRED),
	OF_WORKSPACE(created, json_string, JSON_REQUIRED),
	OF_WORKSPACE(snapshot, json_string),
	OF_WORKSPACE(basis, basis_type),
	OF_WORKSPACE(policy, policy_type, JSON_REQUIRED),
	OF_WORKSPACE(limits, job_limits_type, JSON_REQUIRED),
	OF_WORKSPACE(binds, binds_type),
	OF_WORKSPACE(hosts, host_rules_type),
	OF_WORKSPACE(client_hosts, host_rules_type),
	OF_WORKSPACE(has_client_hosts, json_bool),
	OF_WORKSPACE(ports, published_ports_type),
	OF_WORKSPACE(idle_ms, json_u64, JSON_REQUIRED),
	OF_WORKSPACE(cgroup, json_string),
	OF_WORKSPACE(audit_log, json_string),
	OF_WORKSPACE(labels, json_pairs),
	{0},
};
const struct json_type workspace_record_type =
	JSON_STRUCT(struct workspace_record, workspace_fields);

#define OF_SNAPSHOT(member, ...) JSON_FIELD(struct snapshot_record, member, #member, __VA_ARGS__)

static const struct json_field snapshot_fields[] = {
	OF_SNAPSHOT(version, json_u32, JSON_REQUIRED),
	OF_SNAPSHOT(created, json_string, JSON_REQUIRED),
	OF_SNAPSHOT(basis, basis_type, JSON_REQUIRED),
	OF_SNAPSHOT(bytes, json_u64),
	OF_SNAPSHOT(labels, json_pairs),
	{0},
};
const struct json_type snapshot_record_type = JSON_STRUCT(struct snapshot_record, snapshot_fields);

/* The version is the first member of either, and is decoded first. */
int stored_record_read(struct arena *arena, int dir, const char *name, const struct json_type *type,
		       void *record, struct error *err)
{
	const uint32_t *version = memset(record, 0, type->size);
	int result = json_decode_file(arena, dir, name, type, record, err);

	if (*version > WORKSPACE_RECORD_VERSION)
		return fail_code(err, ENOTSUP, "%s has version %u, from a later release of redoubt",
				 name, *version);
	return result;
}

int stored_record_write(int dir, const char *name, const struct json_type *type, const void *record,
			bool flushed, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct text text = json_encode_text(&arena, type, record, NULL);
	const char *draft = arena_printf(&arena, ".%s", name);
	AUTO_CLOSE int file = openat(dir, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (file >= 0 && fd_write_all(file, text.data, text.length) == 0 &&
	    (!flushed || fsync(file) == 0) && renameat(dir, draft, dir, name) == 0)
		return flushed && fsync(dir) < 0 ? fail_errno(err, "write %s", name) : 0;
	error_set_errno(err, "write %s", name);
	unlinkat(dir, draft, 0);
	return -1;
}

struct job_description record_describe_job(const struct workspace_record *record)
{
	return (struct job_description){
		.policy = &record->policy,
		.limits = record->limits,
		.rootfs = record->basis.rootfs,
		.image = record->basis.image,
		.env = record->basis.env,
		.workdir = record->basis.workdir,
		.binds = record->binds,
		.hosts = record->hosts,
		.client_hosts = record->has_client_hosts ? &record->client_hosts : NULL,
		.input = -1,
		.output = -1,
		.errors = -1,
	};
}
