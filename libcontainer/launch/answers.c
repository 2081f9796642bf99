#include "launch/answers.h"

#include <sys/socket.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/socket.h"
#include "launch/network.h"
#include "rootfs/served.h"

int answer_proceed(const struct workload *workload, int fd, struct error *err)
{
	return channel_send(workload->channel, MESSAGE_PROCEED, workload->pid, NULL, fd, err);
}

int send_to_socket(const char *path, const char *text, int fd, struct error *err)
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

/* Where it comes as a pidfd, puts our own number for the process in place of the sender's. */
static int on_spawned(struct exchange *exchange, struct error *err)
{
	struct arena *arena = exchange->launch->arena;
	struct text info = {.arena = arena};
	struct strings lines;
	uint32_t pid;

	if (exchange->fd < 0)
		return 0;
	if (file_read(exchange->launch->proc, arena_printf(arena, "self/fdinfo/%d", exchange->fd),
		      4 * KIB, &info, err) < 0)
		return -1;
	lines = text_lines(arena, text_string(&info));
	FOR_EACH(line, &lines) {
		const char *number = text_after(*line, "Pid:\t");

		if (number && parse_u32(number, &pid) && pid && pid <= INT32_MAX) {
			exchange->message.value = (int32_t)pid;
			return 0;
		}
	}
	return fail(err, "the container's process has no pid");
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
	return answer_proceed(exchange->workload, exchange->fd, err);
}

static int on_hand_over(struct exchange *exchange, struct error *err)
{
	const struct rootfs_plan *plan = exchange->launch->rootfs;
	size_t which = (size_t)exchange->message.value;

	if (which >= HOLD_MOUNTS || (!plan->holds_layer && !plan->spec->root.layers))
		return fail_code(err, EPROTO, "the container sent a mount that nobody asked for");
	fd_replace(&exchange->workload->handed[which], fd_take(&exchange->fd));
	return 0;
}

static int on_mounted(struct exchange *exchange, struct error *err)
{
	const struct launch *launch = exchange->launch;
	const struct workload *workload = exchange->workload;
	struct hook_context context = {.state = launch->state,
				       .directory = launch->state.bundle,
				       .container = workload->pidfd};

	if (!exchange->message.value)
		return 0;
	context.state.pid = workload->pid;
	if (network_move_devices(&launch->spec->platform.net_devices, workload->pid,
				 workload->pidfd, err) < 0 ||
	    hooks_run_runtimes(launch->spec, &context, err) < 0)
		return -1;
	return answer_proceed(workload, -1, err);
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
	fd_replace(exchange->message.type == MESSAGE_ROOT      ? &workload->root
		   : exchange->message.type == MESSAGE_NETWORK ? &workload->network
							       : &workload->denials,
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

int answer(struct exchange *exchange, struct error *err)
{
	static int (*const handlers[MESSAGE_TYPES])(struct exchange *, struct error *) = {
		[MESSAGE_LOG] = on_log,
		[MESSAGE_SPAWNED] = on_spawned,
		[MESSAGE_NOTE] = on_note,
		[MESSAGE_WANT_SOURCE] = on_want_source,
		[MESSAGE_HAND_OVER] = on_hand_over,
		[MESSAGE_TERMINAL] = on_terminal,
		[MESSAGE_MOUNTED] = on_mounted,
		[MESSAGE_ROOT] = on_descriptor,
		[MESSAGE_NETWORK] = on_descriptor,
		[MESSAGE_AGENT_LISTENER] = on_agent_listener,
		[MESSAGE_DENIAL_LISTENER] = on_descriptor,
	};
	uint32_t type = exchange->message.type;

	return handlers[type] ? handlers[type](exchange, err) : 0;
}
