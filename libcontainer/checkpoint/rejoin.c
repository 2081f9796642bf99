#include "checkpoint/rejoin.h"

#include <net/if.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "ids/user_namespace.h"
#include "launch/network.h"
#include "launch/sysctls.h"

static struct pairs choose_sysctls(struct arena *arena, const struct spec *spec, bool of_network)
{
	struct pairs chosen = {0};

	FOR_EACH(sysctl, &spec->platform.sysctl)
		if ((sysctl_namespace(sysctl->key) == CLONE_NEWNET) == of_network)
			*list_add(arena, &chosen) = *sysctl;
	return chosen;
}

void rejoin_defer(struct arena *arena, struct spec *spec)
{
	spec->platform.sysctl = choose_sysctls(arena, spec, false);
	spec->platform.net_devices.count = 0;
	spec->hooks = (struct hook_lists){0};
}

/* The second number of its NSpid line, or 0. */
static uint32_t enclosed_number(struct arena *arena, uint32_t pid)
{
	struct text status = {.arena = arena};
	struct strings words = {0};
	struct error ignored;
	uint32_t number = 0;
	const char *line;

	file_read(AT_FDCWD, arena_printf(arena, "/proc/%u/status", pid), MIB, &status, &ignored);
	line = strstr(text_string(&status), "\nNSpid:");
	if (line)
		words = text_split(arena, line, "\t\n");
	return words.count > 2 && parse_u32(words.items[2], &number) ? number : 0;
}

pid_t rejoin_find_enclosed(const struct subject *subject, pid_t pid, struct error *err)
{
	struct ids members = {0};

	if (cgroup_processes(subject->arena, subject->cgroup, &members, err) < 0)
		return -1;
	FOR_EACH(member, &members)
		if (enclosed_number(subject->arena, *member) == (uint32_t)pid)
			return (pid_t)*member;
	return fail_code(err, ESRCH, "the restored process is not in the container's cgroup");
}

static bool has_new_network(const struct subject *subject)
{
	const struct namespace_entry *entry = spec_namespace(subject->spec, CLONE_NEWNET);

	return entry && !entry->path;
}

/* A namespace that outlasted the checkpoint has kept its links. */
static int move_devices(const struct subject *subject, struct error *err)
{
	struct net_devices devices = {0};

	FOR_EACH(device, &subject->spec->platform.net_devices)
		if (has_new_network(subject) || if_nametoindex(device->host_name))
			*list_add(subject->arena, &devices) = *device;
	return network_move_devices(&devices, subject->pid, subject->pidfd, err);
}

static int set_up_inside(const struct subject *subject, int proc, struct error *err)
{
	const struct pairs sysctls = choose_sysctls(subject->arena, subject->spec, true);

	if (has_new_network(subject) && network_raise_link("lo", err) < 0)
		return -1;
	return sysctls_apply(&sysctls, subject->maps.gids.count ? &subject->maps : NULL, proc, err);
}

int rejoin_network(const struct subject *subject, const struct oci_state *state, int proc,
		   struct error *err)
{
	const struct hook_context context = {*state, state->bundle, .container = subject->pidfd};
	AUTO_CLOSE int ours = openat(proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
	int result;

	if (move_devices(subject, err) < 0 || hooks_run_runtimes(subject->spec, &context, err) < 0)
		return -1;
	if (ours < 0 || setns(subject->pidfd, CLONE_NEWNET) < 0)
		return fail_errno(err, "enter the container's network namespace");
	result = set_up_inside(subject, proc, err);
	if (setns(ours, CLONE_NEWNET) < 0)
		return fail_errno(err, "leave the container's network namespace");
	return result;
}

/* Only a process in a user namespace can set its limits, and that never comes back. */
static int forbid_namespaces(const struct subject *subject, int proc, struct error *err)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		if (setns(subject->pidfd, CLONE_NEWUSER) < 0)
			_exit(errno);
		_exit(sysctls_forbid_namespaces(proc, subject->hardening->remap, err) < 0
			      ? err->code
			      : 0);
	}
	status = pid < 0 ? -1 : process_reap(pid);
	if (status > 0)
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return status == 0 ? 0 : fail_errno(err, "forbid new namespaces");
}

int rejoin_confine(const struct subject *subject, int proc, struct error *err)
{
	struct id_maps maps;

	if (!subject->maps.uids.count)
		return 0;
	if (user_namespace_read_maps(subject->arena, proc, subject->pid, &maps, err) < 0)
		return -1;
	if (!id_maps_equal(&maps, &subject->maps))
		return fail(err, "the image has no user namespace, and this container needs one");
	return subject->hardening->forbid_namespaces ? forbid_namespaces(subject, proc, err) : 0;
}
