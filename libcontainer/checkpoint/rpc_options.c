#include "checkpoint/rpc_options.h"

#include <fcntl.h>
#include <sched.h>

#include "base/number.h"

#define CONFIG_ANNOTATION "org.criu.config"

/* Administrators put their options for CRIU there, and redoubt takes runc's place. */
#define DEFAULT_CONFIG "/etc/criu/runc.conf"

enum { CGROUPS_IGNORE = 0, CGROUPS_SOFT = 3, CGROUPS_FULL, CGROUPS_STRICT, CGROUPS_DEFAULT };
enum { LOG_EVERYTHING = 4 };

static const struct named_value cgroup_modes[] = {
	{"ignore", CGROUPS_IGNORE},
	{"soft", CGROUPS_SOFT},
	{"full", CGROUPS_FULL},
	{"strict", CGROUPS_STRICT},
	{0},
};

/* Takes "HOST:PORT" and "[ADDRESS]:PORT" apart. NULL for anything else. */
static const char *split_page_server(struct arena *arena, const char *text, uint32_t *port)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? (size_t)(colon - text) : 0;

	if (!length || !parse_u32(colon + 1, port) || !*port || *port > UINT16_MAX)
		return NULL;
	if (length > 2 && text[0] == '[' && text[length - 1] == ']')
		return arena_copy(arena, text + 1, length - 2);
	return memchr(text, ':', length) ? NULL : arena_copy(arena, text, length);
}

static int check_values(struct arena *arena, const struct checkpoint_options *options,
			struct error *err)
{
	int access = options->status_fd ? fcntl(*options->status_fd, F_GETFL) : O_WRONLY;
	uint32_t port;

	if (options->cgroups_mode && !named_value_find(cgroup_modes, options->cgroups_mode))
		return fail(err,
			    "invalid manage-cgroups-mode value \"%s\": expected soft, full, "
			    "strict or ignore",
			    options->cgroups_mode);
	if (options->page_server && !split_page_server(arena, options->page_server, &port))
		return fail(err, "invalid --page-server \"%s\": expected ADDRESS:PORT",
			    options->page_server);
	FOR_EACH(name, &options->empty_namespaces)
		if (!text_equal(*name, "network"))
			return fail(err, "--empty-ns: namespace \"%s\" is not supported", *name);
	if (access < 0 || (access & O_ACCMODE) == O_RDONLY)
		return fail(err, "invalid --status-fd argument %d: not open for writing",
			    *options->status_fd);
	return 0;
}

int rpc_options_check(struct arena *arena, const struct checkpoint_options *options,
		      struct error *err)
{
	struct criu_abilities can;

	if (check_values(arena, options, err) < 0 || criu_probe(arena, &can, err) < 0)
		return -1;
	if (options->pre_dump && !can.tracks_memory)
		return fail_code(err, ENOTSUP,
				 "--pre-dump: this kernel cannot track changes to memory");
	if (options->lazy_pages && !can.lazy_pages)
		return fail_code(err, ENOTSUP, "--lazy-pages: this kernel lacks userfaultfd");
	return 0;
}

static int fail_for_remap(const struct subject *subject, const char *what, struct error *err)
{
	return fail_code(err, EPERM, "policy \"%s\" has \"remap\", which rules out %s",
			 subject->policy->name, what);
}

static int judge_remap(const struct subject *subject, const struct checkpoint_options *options,
		       struct error *err)
{
	const struct namespace_entry *pids = spec_namespace(subject->spec, CLONE_NEWPID);
	const struct capabilities *held = subject->spec->process->capabilities;

	/* CRIU then works from inside the container's network. */
	if (options->page_server || options->lazy_pages)
		return fail_for_remap(subject, "--page-server and --lazy-pages", err);
	if (!pids || pids->path)
		return fail_for_remap(subject, "a checkpoint in a shared pid namespace", err);

	/* CRIU mounts as the container's root, so the kernel would let that root unmount them. */
	if (held && strings_contain(&held->bounding, "CAP_SYS_ADMIN"))
		return fail_for_remap(subject, "a checkpoint with CAP_SYS_ADMIN", err);
	return 0;
}

int rpc_options_judge(const struct subject *subject, const struct checkpoint_options *options,
		      struct error *err)
{
	const char *config = pairs_get(&subject->spec->annotations, CONFIG_ANNOTATION);

	if (!subject->host->privileged)
		return fail_code(err, EPERM, "checkpoint and restore need the host's root");
	if (!spec_namespace(subject->spec, CLONE_NEWNS))
		return fail(err, "checkpoint and restore need a container with a mount namespace");

	/* Such a file can name programs for CRIU to run as the host's root. */
	if (config && *config && subject->policy->kernel.restricted)
		return fail_code(err, EPERM,
				 "policy \"%s\" has \"kernel.restricted\", which rules out the "
				 "annotation " CONFIG_ANNOTATION "; use " DEFAULT_CONFIG,
				 subject->policy->name);

	/* CRIU would take a user namespace that the workload made for the container's own. */
	if (subject->hardening->checkpoint &&
	    (subject->policy->namespaces.allow_nested ||
	     (subject->hardening->remap && !subject->hardening->forbid_namespaces)))
		return fail_code(
			err, EPERM,
			"policy \"%s\" lets the container make namespaces, which rules out a "
			"checkpoint; see \"namespaces.allow_nested\"",
			subject->policy->name);
	return subject->hardening->remap ? judge_remap(subject, options, err) : 0;
}

/* A remapped container can make no cgroups, and CRIU cannot restore a joined cgroup namespace. */
bool rpc_options_ignore_cgroups(const struct subject *subject,
				const struct checkpoint_options *options)
{
	const struct namespace_entry *cgroups = spec_namespace(subject->spec, CLONE_NEWCGROUP);

	return subject->hardening->remap || (cgroups && cgroups->path) ||
	       text_equal(options->cgroups_mode, "ignore");
}

static void put_switches(struct text *out, const struct checkpoint_options *options)
{
	const struct {
		enum rpc_option option;
		bool on;
	} switches[] = {
		{RPC_NOTIFY_SCRIPTS, true},
		{RPC_ORPHAN_PTS_MASTER, true},
		{RPC_LEAVE_RUNNING, options->leave_running},
		{RPC_EXT_UNIX_SK, options->ext_unix_sk},
		{RPC_TCP_ESTABLISHED, options->tcp_established},
		{RPC_TCP_SKIP_IN_FLIGHT, options->tcp_skip_in_flight},
		{RPC_SHELL_JOB, options->shell_job},
		{RPC_FILE_LOCKS, options->file_locks},
		{RPC_LINK_REMAP, options->link_remap},
		{RPC_LAZY_PAGES, options->lazy_pages},
		{RPC_TRACK_MEM, options->parent_path != NULL},
	};

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (switches[i].on)
			protobuf_put_number(out, switches[i].option, true);
}

static int cgroups_mode(const struct subject *subject, const struct checkpoint_options *options)
{
	if (rpc_options_ignore_cgroups(subject, options))
		return CGROUPS_IGNORE;
	return options->cgroups_mode ? named_value_find(cgroup_modes, options->cgroups_mode)->value
				     : CGROUPS_DEFAULT;
}

struct criu_request rpc_options_begin(const struct subject *subject,
				      const struct checkpoint_options *options,
				      enum criu_request_type type)
{
	struct arena *arena = subject->arena;
	const char *config = pairs_get(&subject->spec->annotations, CONFIG_ANNOTATION);
	const char *log = type == CRIU_RESTORE ? "restore.log" : "dump.log";
	struct criu_request request = {
		.type = type,
		.options.arena = arena,
		.log = arena_printf(arena, "%s/%s", options->work_path, log)};
	struct text *out = &request.options;
	uint32_t port = 0;

	protobuf_put_number(out, RPC_IMAGES_DIR_FD, CRIU_FD_IMAGE);
	protobuf_put_number(out, RPC_WORK_DIR_FD, CRIU_FD_WORK);
	protobuf_put_number(out, RPC_LOG_LEVEL, LOG_EVERYTHING);
	protobuf_put_string(out, RPC_LOG_FILE, log);
	protobuf_put_string(out, RPC_CONFIG_FILE,
			    !config   ? DEFAULT_CONFIG
			    : *config ? config
				      : NULL);
	protobuf_put_string(out, RPC_PARENT_IMG, options->parent_path);
	protobuf_put_number(out, RPC_MANAGE_CGROUPS_MODE, (unsigned)cgroups_mode(subject, options));

	/* Links and addresses are the engine's to set up, with --empty-ns or without. */
	protobuf_put_number(out, RPC_EMPTY_NS, CLONE_NEWNET);
	put_switches(out, options);
	if (options->page_server) {
		const char *address = split_page_server(arena, options->page_server, &port);

		rpc_options_put_numbered(&request, RPC_PAGE_SERVER, address, port);
	}
	return request;
}

void rpc_options_put_strings(struct criu_request *request, enum rpc_option option,
			     const char *first, const char *second)
{
	struct text value = {.arena = request->options.arena};

	protobuf_put_string(&value, 1, first);
	protobuf_put_string(&value, 2, second);
	protobuf_put_message(&request->options, option, &value);
}

void rpc_options_put_numbered(struct criu_request *request, enum rpc_option option,
			      const char *first, unsigned second)
{
	struct text value = {.arena = request->options.arena};

	protobuf_put_string(&value, 1, first);
	protobuf_put_number(&value, 2, second);
	protobuf_put_message(&request->options, option, &value);
}
