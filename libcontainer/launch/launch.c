/* The runtime's side of a launch: it answers the child until that is ready. */
#include "launch/launch.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/socket.h"
#include "launch/channel.h"
#include "launch/child.h"
#include "launch/network.h"
#include "launch/streams.h"
#include "rootfs/rootfs.h"

/* A message from the child, while it is answered. */
struct exchange {
	const struct launch *launch;
	struct workload *workload;
	struct message message;
	int fd;
};

static int proceed(const struct workload *workload, int fd, struct error *err)
{
	return channel_send(workload->channel, MESSAGE_PROCEED, workload->pid, NULL, fd, err);
}

static int send_to_socket(const char *path, const char *text, int fd, struct error *err)
{
	AUTO_CLOSE int peer = socket_connect(path, SOCK_STREAM, err);

	if (peer < 0)
		return -1;
	return socket_send(peer, text, strlen(text), fd) < 0 ? fail_errno(err, "send to %s", path)
							     : 0;
}

static int on_log(struct exchange *exchange, struct error *err)
{
	(void)err;
	log_message(exchange->message.value == LOG_LEVEL_DEBUG ? LOG_LEVEL_DEBUG
							       : LOG_LEVEL_WARNING,
		    "%s", exchange->message.text);
	return 0;
}

static int on_note(struct exchange *exchange, struct error *err)
{
	const struct launch *launch = exchange->launch;

	(void)err;
	*list_add(launch->arena, launch->notes) = (struct change){
		.setting = "remap", .text = arena_strdup(launch->arena, exchange->message.text)};
	return 0;
}

static int on_want_source(struct exchange *exchange, struct error *err)
{
	const struct launch *launch = exchange->launch;
	size_t index = (size_t)exchange->message.value;
	const struct mount_step *step;

	if (index >= launch->rootfs->steps.count)
		return fail_code(err, EPROTO, "the container asked for an unknown mount");
	step = &launch->rootfs->steps.items[index];
	if (rootfs_serve_source(launch->host, launch->proc, launch->namespaces->user, launch->remap,
				step, &exchange->fd, err) < 0)
		return fail_in_step(step, err);
	return proceed(exchange->workload, exchange->fd, err);
}

static int on_mounted(struct exchange *exchange, struct error *err)
{
	const struct launch *launch = exchange->launch;
	const struct workload *workload = exchange->workload;
	struct hook_context context = {.state = launch->state,
				       .directory = launch->state.bundle,
				       .container = workload->pidfd};

	context.state.pid = workload->pid;
	if (network_move_devices(&launch->spec->platform.net_devices, workload->pid,
				 workload->pidfd, err) < 0)
		return -1;

	/* Prestart hooks once ran in `start`, and are still told so. */
	context.state.status = "created";
	if (hooks_run(launch->spec, HOOK_PRESTART, &context, err) < 0)
		return -1;
	context.state.status = launch->state.status;
	if (hooks_run(launch->spec, HOOK_CREATE_RUNTIME, &context, err) < 0)
		return -1;
	return proceed(workload, -1, err);
}

static int on_terminal(struct exchange *exchange, struct error *err)
{
	const char *socket = exchange->launch->options->console_socket;

	if (socket)
		return send_to_socket(socket, exchange->message.text, exchange->fd, err);
	fd_replace(&exchange->workload->terminal, fd_take(&exchange->fd));
	return 0;
}

static int on_descriptor(struct exchange *exchange, struct error *err)
{
	struct workload *workload = exchange->workload;

	(void)err;
	fd_replace(exchange->message.type == MESSAGE_ROOT ? &workload->root : &workload->denials,
		   fd_take(&exchange->fd));
	return 0;
}

static int on_agent_listener(struct exchange *exchange, struct error *err)
{
	const struct launch *launch = exchange->launch;
	const struct filter_profile *profile = launch->spec->platform.seccomp;
	struct json_writer out = {.text.arena = launch->arena};
	struct oci_state state = launch->state;

	if (!state.pid)
		state.pid = exchange->workload->pid;
	json_open_object(&out, NULL);
	json_put_string(&out, "ociVersion", OCI_VERSION);
	json_put_raw(&out, "fds", "[\"seccompFd\"]");
	json_put_i64(&out, "pid", exchange->workload->pid);
	if (profile->listener_metadata)
		json_put_string(&out, "metadata", profile->listener_metadata);
	oci_state_put(&out, "state", &state);
	json_close_object(&out);
	if (send_to_socket(profile->listener_path, out.text.data, exchange->fd, err) < 0)
		return fail_context(err, "failed to connect with seccomp agent");
	return 0;
}

static const struct {
	int (*handle)(struct exchange *exchange, struct error *err);
	bool first_process_only;
} handlers[MESSAGE_TYPES] = {
	[MESSAGE_LOG] = {on_log},
	[MESSAGE_TERMINAL] = {on_terminal},
	[MESSAGE_AGENT_LISTENER] = {on_agent_listener},
	[MESSAGE_DENIAL_LISTENER] = {on_descriptor},
	[MESSAGE_ROOT] = {on_descriptor, true},
	[MESSAGE_NOTE] = {on_note, true},
	[MESSAGE_WANT_SOURCE] = {on_want_source, true},
	[MESSAGE_MOUNTED] = {on_mounted, true},
};

static int fail_for_early_end(struct workload *workload, struct error *err)
{
	int status = workload->pid ? workload_wait(workload) : -1;

	if (status < 0 || !WIFSIGNALED(status))
		return fail(err, "the container's process ended during its set-up");
	return fail(err, "the container's process was killed during its set-up, by signal %d%s",
		    WTERMSIG(status),
		    WTERMSIG(status) == SIGKILL ? " (is its memory limit too low?)" : "");
}

/* Answers messages until one of the `awaited` type comes, and returns its value. */
static int serve_until(const struct launch *launch, struct workload *workload,
		       enum message_type awaited, struct error *err)
{
	struct exchange exchange = {.launch = launch, .workload = workload};

	for (;;) {
		int type = channel_receive(workload->channel, &exchange.message, &exchange.fd, err);
		int result;

		if (type < 0)
			return -1;
		if (type == (int)awaited)
			result = 0;
		else if (type == MESSAGE_CLOSED)
			result = fail_for_early_end(workload, err);
		else if (!handlers[type].handle ||
			 (handlers[type].first_process_only && !launch->rootfs))
			result = fail_code(err, EPROTO, "the container sent a message out of turn");
		else
			result = handlers[type].handle(&exchange, err);
		fd_close(&exchange.fd);
		if (result < 0 || type == (int)awaited)
			return result < 0 ? -1 : exchange.message.value;
	}
}

static int spawn(const struct launch *launch, const struct cgroup_entry *entry,
		 struct workload *workload, struct error *err)
{
	int channel[2];
	bool indirect;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno(err, "socketpair");
	workload->channel = channel[0];
	pid = child_spawn(launch, entry, channel, &indirect, err);
	fd_close(&channel[1]);
	if (pid > 0 && indirect) {
		pid_t joiner = pid;

		/* If the joiner is killed after its clone, only our hanging up ends the child. */
		process_reap(joiner);
		pid = fd_has_input(workload->channel)
			      ? serve_until(launch, workload, MESSAGE_SPAWNED, err)
			      : fail_for_early_end(workload, err);
	}
	if (pid < 0)
		return -1;
	workload->pid = pid;
	workload->pidfd = pidfd_open(pid, 0);
	if (workload->pidfd < 0)
		return fail_errno(err, "open the container's process");
	if (entry->needs_adoption &&
	    cgroup_adopt(launch->arena, launch->cgroup, launch->cgroup_request, pid, err) < 0)
		return -1;
	return indirect || entry->needs_adoption ? proceed(workload, -1, err) : 0;
}

/* What needs the maps that the ready process has, which for a joined namespace only it can tell. */
static int settle_ids(const struct launch *launch, pid_t pid, struct error *err)
{
	static const int own_stdio[] = {0, 1, 2};
	const struct platform *platform = &launch->spec->platform;
	const struct namespace_entry *entry = spec_namespace(launch->spec, CLONE_NEWUSER);
	struct id_maps maps = launch->remap ? *launch->remap : (struct id_maps){0};
	uint32_t owner = launch->process->user.uid;

	if (launch->namespaces->user >= 0) {
		if (!launch->remap &&
		    user_namespace_read_maps(launch->arena, launch->proc, pid, &maps, err) < 0)
			return -1;
		if (entry && entry->path && platform->uid_mappings.count &&
		    !id_maps_equal(&maps, &(struct id_maps){platform->uid_mappings,
							    platform->gid_mappings}))
			return fail(err, "linux.uidMappings: they differ from those of %s",
				    entry->path);
		if (!id_mappings_to_host(&maps.uids, owner, &owner))
			return fail(err, "process.user.uid: not mapped");
	}
	if (launch->process->terminal || owner == launch->host->uid)
		return 0;
	return stdio_give_pipes(launch->options->stdio ? launch->options->stdio : own_stdio, owner,
				err);
}

int launch_process(const struct launch *launch, struct workload *workload, struct error *err)
{
	struct cgroup_entry entry;
	int spawned;

	*workload = WORKLOAD_NONE;
	workload->confinement = launch->confinement;
	if (cgroup_entry_open(launch->arena, launch->cgroup, launch->state.pid, launch->subgroups,
			      &entry, err) < 0)
		return -1;
	spawned = spawn(launch, &entry, workload, err);
	cgroup_entry_close(&entry);
	if (spawned < 0 || serve_until(launch, workload, MESSAGE_READY, err) < 0 ||
	    settle_ids(launch, workload->pid, err) < 0) {
		launch_abort(workload);
		return -1;
	}
	return 0;
}

int launch_announce(const struct workload_options *options, const struct workload *workload,
		    bool is_init, struct error *err)
{
	char digits[16];
	int length = snprintf(digits, sizeof(digits), "%d", workload->pid);

	if (options->pidfd_socket &&
	    send_to_socket(options->pidfd_socket, is_init ? "standard" : "setns", workload->pidfd,
			   err) < 0)
		return -1;

	/* No newline: containerd does not trim it. */
	if (options->pid_file &&
	    file_replace(AT_FDCWD, options->pid_file, digits, (size_t)length, 0644, err) < 0)
		return fail_context(err, "write the pid file");
	return 0;
}

int launch_park(struct workload *workload, struct error *err)
{
	int result = proceed(workload, -1, err);

	fd_close(&workload->channel);
	return result;
}

int launch_release(struct workload *workload, struct error *err)
{
	struct message message;
	int type = proceed(workload, -1, err) < 0 ? -1 : MESSAGE_LOG;

	while (type == MESSAGE_LOG)
		type = channel_receive(workload->channel, &message, NULL, err);
	if (type == MESSAGE_CLOSED)
		fd_close(&workload->channel);
	return type < 0 ? -1 : 0;
}

void launch_abort(struct workload *workload)
{
	/* It is our child and not reaped, so the pid is still its own. */
	if (workload->pid > 0 && kill(workload->pid, SIGKILL) == 0)
		process_reap(workload->pid);
	workload->pid = 0;
	workload_close(workload);
}
