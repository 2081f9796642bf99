/* The runtime's side of a launch: it answers the child until that is ready. */
#include "launch/launch.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "launch/answers.h"
#include "launch/birth.h"
#include "launch/network.h"
#include "launch/phases.h"
#include "launch/spawn.h"
#include "launch/streams.h"

/* The code is ECHILD for a process that was killed. */
static int fail_for_early_end(struct workload *workload, struct error *err)
{
	int status = workload->pid ? workload_wait(workload) : -1;

	if (status < 0 || !WIFSIGNALED(status))
		return fail(err, "the container's process ended during its set-up");
	return fail_code(err, ECHILD,
			 "the container's process was killed during its set-up, by signal %d%s",
			 WTERMSIG(status),
			 WTERMSIG(status) == SIGKILL ? " (is its memory limit too low?)" : "");
}

/* Answers the next message, and returns its type. */
static int serve(struct exchange *exchange, enum phase *phase, struct error *err)
{
	struct workload *workload = exchange->workload;
	int type = channel_receive(workload->channel, &exchange->message, &exchange->fd, err);

	if (type < 0)
		return -1;
	if (type == MESSAGE_CLOSED)
		type = fail_for_early_end(workload, err);
	else if (phase_accept(phase, exchange->launch->rootfs, (enum message_type)type, err) < 0 ||
		 answer(exchange, err) < 0)
		type = -1;
	fd_close(&exchange->fd);
	return type;
}

static int serve_until(struct exchange *exchange, enum phase *phase, enum message_type awaited,
		       struct error *err)
{
	int type;

	do
		type = serve(exchange, phase, err);
	while (type >= 0 && type != (int)awaited);
	return type < 0 ? -1 : 0;
}

/* If the joiner is killed after its clone, only our hanging up ends the child. */
static pid_t hear_of_child(struct exchange *exchange, pid_t joiner, enum phase *phase,
			   struct error *err)
{
	const int channel = exchange->workload->channel;
	AUTO_CLOSE int pidfd = pidfd_open(joiner, 0);
	struct pollfd events[] = {{channel, POLLIN}, {pidfd, POLLIN}};

	while (*phase == PHASE_JOINING) {
		if (pidfd < 0 || poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) < 0)
			return fail_errno(err, "wait for the container's process");
		if (!events[0].revents && !fd_has_input(channel))
			return fail_for_early_end(exchange->workload, err);
		if (serve(exchange, phase, err) < 0)
			return -1;
	}
	return exchange->message.value;
}

/* A child that has gone is found out by the wait for its next message. */
static int proceed_if_there(const struct workload *workload, int fd, struct error *err)
{
	if (answer_proceed(workload, fd, err) == 0)
		return 0;
	return err->code == EPIPE || err->code == ECONNRESET ? 0 : -1;
}

static int supply_network(const struct launch *launch, struct workload *workload, struct error *err)
{
	AUTO_CLOSE int network = network_make(launch->proc, err);

	return network < 0 ? -1 : proceed_if_there(workload, network, err);
}

/* Gives a child that was just cloned what it waits for. */
static int receive_child(const struct launch *launch, const struct cgroup_entry *entry,
			 bool indirect, struct workload *workload, struct error *err)
{
	fd_replace(&workload->pidfd, pidfd_open(workload->pid, 0));
	if (workload->pidfd < 0)
		return fail_errno(err, "open the container's process");
	if (entry->needs_adoption && cgroup_adopt(launch->arena, launch->cgroup,
						  launch->cgroup_request, workload->pid, err) < 0)
		return -1;
	if ((indirect || entry->needs_adoption) && proceed_if_there(workload, -1, err) < 0)
		return -1;
	return launch->namespaces->network_comes_later ? supply_network(launch, workload, err) : 0;
}

static int spawn(struct exchange *exchange, struct cgroup_entry *entry, enum phase *phase,
		 struct error *err)
{
	struct workload *workload = exchange->workload;
	int result = -1;
	int channel[2];
	bool indirect;
	pid_t first;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno(err, "socketpair");
	fd_replace(&workload->channel, channel[0]);
	first = child_spawn(exchange->launch, entry, channel, &indirect, err);
	fd_close(&channel[1]);
	if (first < 0)
		return -1;
	*phase = indirect ? PHASE_JOINING : PHASE_BIRTH;
	pid = indirect ? hear_of_child(exchange, first, phase, err) : first;
	if (pid > 0) {
		workload->pid = pid;
		result = receive_child(exchange->launch, entry, indirect, workload, err);
	}

	/* The child has not had to wait while the joiner's memory was freed. */
	if (indirect)
		process_reap(first);
	return result < 0 ? -1 : serve_until(exchange, phase, MESSAGE_BORN, err);
}

static int give_birth(struct exchange *exchange, enum phase *phase, struct error *err)
{
	const struct launch *launch = exchange->launch;
	struct cgroup_entry entry;
	int result;

	if (cgroup_entry_open(launch->arena, launch->cgroup, launch->state.pid, launch->subgroups,
			      &entry, err) < 0)
		return -1;
	result = spawn(exchange, &entry, phase, err);
	if (result < 0 && err->code == ECHILD && entry.clone_fd >= 0)
		result = birth_outside(&entry, err) < 0 ? -1 : spawn(exchange, &entry, phase, err);
	cgroup_entry_close(&entry);
	return result;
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

static int work_meanwhile(struct exchange *exchange, enum phase *phase, struct error *err)
{
	const struct meanwhile *meanwhile = exchange->launch->meanwhile;

	if (!meanwhile)
		return 0;
	if (meanwhile->at_birth(meanwhile->context, err) < 0 ||
	    serve_until(exchange, phase, MESSAGE_ROOT, err) < 0)
		return -1;
	return meanwhile->at_root(meanwhile->context, err);
}

int launch_process(const struct launch *launch, struct workload *workload, struct error *err)
{
	struct exchange exchange = {.launch = launch, .workload = workload};
	enum phase phase;

	*workload = WORKLOAD_NONE;
	if (give_birth(&exchange, &phase, err) < 0 || work_meanwhile(&exchange, &phase, err) < 0 ||
	    serve_until(&exchange, &phase, MESSAGE_READY, err) < 0 ||
	    settle_ids(launch, workload->pid, err) < 0) {
		workload_abort(workload);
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

int launch_send_terminal(const char *console_socket, int master, struct error *err)
{
	return send_to_socket(console_socket, "/dev/pts/ptmx", master, err);
}

int launch_park(struct workload *workload, struct error *err)
{
	int result = answer_proceed(workload, -1, err);

	fd_close(&workload->channel);
	return result;
}
