/*
 * redoubt.json, which lies in an image beside CRIU's files. It says under which policy the image
 * was made, and what belongs to it. It is marked complete last, so an image that was cut short
 * while it was made or carried is known as such. It is no seal: an image is trusted, as a policy
 * file is.
 */
#pragma once

#include "checkpoint/subject.h"

#define MANIFEST_FILE "redoubt.json"
#define MANIFEST_VERSION 1

/* The files of one mount; see saved_files.h. */
struct saved_mount {
	const char *point;
	uint64_t entries, bytes;
};

struct saved_mounts {
	LIST_OF(struct saved_mount);
};

struct image_file {
	const char *key; /* its name */
	uint64_t value;	 /* its size */
};

struct manifest {
	uint32_t version; /* 0 for an image without a manifest, as runc makes them */
	bool complete;
	bool pre_dump;
	bool has_parent;
	bool sends_pages; /* not stored: a page server writes those files, and may not have finished
			   */
	struct policy policy;
	bool remap, allows_set_id; /* what that policy came to, for that config */
	uint64_t deadline_left_ms; /* 0 for none */
	struct {
		LIST_OF(struct image_file);
	} files;
	struct saved_mounts mounts;
};

/* Before a dump: marks the image as incomplete, and removes the files of an earlier one. */
int manifest_begin(const struct subject *subject, int image, struct manifest *manifest,
		   struct error *err);

/* After it: lists the image's files, and marks it complete. */
int manifest_finish(struct arena *arena, int image, struct manifest *manifest, struct error *err);

/* Reads it, and fails unless the image and the pre-dumps that it builds on are whole. */
int manifest_read(struct arena *arena, int image, struct manifest *manifest, struct error *err);

/*
 * Fails unless the image may be restored as `subject`. `unsettled` is its policy as it was loaded:
 * a limit that is a share of the host's memory may come to other bytes here.
 */
int manifest_judge(const struct manifest *manifest, const struct subject *subject,
		   const struct policy *unsettled, struct error *err);

/* CRIU's link from an image to the pre-dump that it builds on, and the longest chain of those. */
#define PARENT_LINK "parent"
#define MOST_PARENTS 256
