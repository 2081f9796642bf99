/* What the strings in a mount's "options" mean. Of two that conflict, the later one wins. */
#pragma once

#include "spec/spec.h"

/* The MS_* flags of which a mount has exactly one. */
#define ATIME_MODES (MS_NOATIME | MS_RELATIME | MS_STRICTATIME)

enum mount_reach { REACH_NONE, REACH_TOP, REACH_ALL /* with the mounts below it */ };

/* MS_* flags that are asked for, and those that are asked to be off. */
struct mount_flags {
	unsigned long set;
	unsigned long clear;
};

struct mount_options {
	enum mount_reach bind;	      /* "bind", "rbind" or the type "bind" */
	enum mount_reach idmap;	      /* "idmap", "ridmap" or mappings of the mount's own */
	struct mount_flags flags;     /* "ro", "nosuid", ... */
	struct mount_flags recursive; /* "rro", "rnosuid", ...; applied after `flags` */
	struct constants propagation; /* MS_PRIVATE and its like, with MS_REC, in order */
	bool copy_up;		      /* "tmpcopyup" */
	struct strings data;	      /* what is left is the file system's */
};

struct mount_options mount_options_parse(struct arena *arena, const struct mount *mount);

/* Whether they leave the mount itself read-only. Those below it may still be writable. */
bool mount_options_read_only(const struct mount_options *options);

/* Every option that is not left to the file system, for `features`. */
struct strings mount_option_names(struct arena *arena);

extern const struct named_value propagation_names[];
