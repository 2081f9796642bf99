/* What is stored of a workspace and of a snapshot, beside their files. Each is one JSON file. */
#pragma once

#include "sandbox/job.h"

#define WORKSPACE_RECORD_VERSION 1
#define WORKSPACE_RECORD_FILE "workspace.json"

/* What a workspace stands on, and hands down to its snapshots. */
struct basis {
	struct strings layers; /* of earlier snapshots, topmost first */
	const char *image_name;
	struct image *image; /* without its rootfs and hold; or NULL */
	const char *rootfs;  /* with neither, the view of the host */
	struct strings env;
	const char *workdir;
};

struct workspace_record {
	uint32_t version;
	const char *created;
	const char *snapshot;
	struct basis basis;
	struct policy policy;
	struct job_limits limits; /* 0 is none */
	struct job_binds binds;
	struct host_rules hosts, client_hosts;
	bool has_client_hosts;
	struct published_ports ports;
	uint64_t idle_ms;
	const char *cgroup;
	const char *audit_log;
	struct pairs labels;
};

struct snapshot_record {
	uint32_t version;
	const char *created;
	struct basis basis; /* its own layer is the topmost */
	uint64_t bytes;
	struct pairs labels;
};

extern const struct json_type workspace_record_type, snapshot_record_type;

/* Of either type. The error for a later version is ENOTSUP. */
int stored_record_read(struct arena *arena, int dir, const char *name, const struct json_type *type,
		       void *record, struct error *err);

/* Replaces the file whole. With `flushed`, it is on the disk by then. */
int stored_record_write(int dir, const char *name, const struct json_type *type, const void *record,
			bool flushed, struct error *err);

/* The job that the record stands for, without a program or streams. It points into the record. */
struct job_description record_describe_job(const struct workspace_record *record);
