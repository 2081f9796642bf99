/* The command line of `sandbox`, which `workspace` shares, and what it asks for. */
#pragma once

#include "commands/command.h"
#include "sandbox/job.h"

enum sandbox_limit {
	LIMIT_TIMEOUT,
	LIMIT_CPU_TIME,
	LIMIT_MEMORY,
	LIMIT_CPUS,
	LIMIT_PIDS,
	LIMIT_SCRATCH,
	LIMIT_OUTPUT,
	LIMIT_COUNT,
};

struct sandbox_options {
	const char *limits[LIMIT_COUNT];
	const char *policy, *rootfs, *workdir, *result, *audit_log, *image, *kernel;
	struct strings env, read_only, writable, copy_in, copy_out, hosts, ports;

	/* Of `workspace` alone. */
	const char *from, *idle, *user;
	bool tty;
};

/* Rows of a table of flags, where OPTION() gives an offset in those options. */
/* clang-format off */
#define SANDBOX_PLACE_FLAGS \
	{"image", 0, FLAG_TEXT, OPTION(image), "IMAGE", "an OCI layout, an archive, or docker://HOST/NAME"}, \
	{"rootfs", 0, FLAG_TEXT, OPTION(rootfs), "DIR", "another root than the host's /usr"}, \
	{"env", 'e', FLAG_TEXTS, OPTION(env), "NAME[=VALUE]", "set a variable, or pass on the caller's"}, \
	{"workdir", 0, FLAG_TEXT, OPTION(workdir), "DIR", "where programs start (the image's, or /work)"}, \
	{"ro", 0, FLAG_TEXTS, OPTION(read_only), "SRC[:DST]", "bind a path of the host, read-only"}, \
	{"rw", 0, FLAG_TEXTS, OPTION(writable), "SRC[:DST]", "bind a path of the host, writable"}, \
	{"copy-in", 0, FLAG_TEXTS, OPTION(copy_in), "SRC[:DST]", "copy a file or a directory into /work"}, \
	{"allow-host", 0, FLAG_TEXTS, OPTION(hosts), "NAME[:PORT]", "let it reach a host, *.DOMAIN or an address"}, \
	{"publish", 0, FLAG_TEXTS, OPTION(ports), "[HOSTPORT:]PORT", "open its port on the host's loopback"}, \
	{"kernel", 0, FLAG_TEXT, OPTION(kernel), "host|gvisor", "the kernel that it runs on (the policy's)"}, \
	{"audit-log", 0, FLAG_TEXT, OPTION(audit_log), "FILE", "add what runs in it to this log"}
/* clang-format on */

extern const struct flag sandbox_flags[];

struct sandbox_copy {
	const char *host, *job; /* the paths on either side; the host's is absolute */
	int dir;		/* for a copy out, the parent of `host` once it is open */
	bool has_destination;
	bool to_directory; /* the destination ends in a slash */
};

struct sandbox_copies {
	LIST_OF(struct sandbox_copy);
};

struct sandbox_request {
	struct job_description job; /* without its policy and streams */
	struct sandbox_copies in, out;
	const char *result; /* absolute; or NULL */
};

/* A bad value is refused with its flag's name and an example. */
int sandbox_read_flags(struct invocation *call, struct sandbox_request *request, struct error *err);

/* "the time limit of 10 s; --timeout raises it", for a name in a result's limits_hit. */
const char *sandbox_describe_limit(struct arena *arena, const struct job_limits *limits,
				   const char *name, bool in_workspace);

/* By the flags, or else `usual`. It also finds the audit log, and gives the job the policy. */
int sandbox_choose_policy(struct invocation *call, const char *usual, struct job_description *job,
			  struct policy *policy, struct error *err);

/* Gives the job the image of --image, if there is one. */
int sandbox_open_image(struct invocation *call, struct job_description *job, struct image *image,
		       struct error *err);

/* Names on stderr each port of the host's that the caller left to us. */
void sandbox_tell_chosen_ports(const struct published_ports *asked,
			       const struct published_ports *open);
