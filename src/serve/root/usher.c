#include "serve/root/usher.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "cli/logger.h"
#include "serve/root/furnishing.h"
#include "serve/root/subgroup.h"

#define HOSTS_PID_NAMESPACE 0xEFFFFFFCU /* its inode, which the kernel fixes */

static _Noreturn void become_clerk(const struct clerk_plan *plan, int socket)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	(void)signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	prctl(PR_SET_NAME, "redoubt-clerk");
	clerk_run(plan, socket);
	_exit(0);
}

static void fork_clerk(const struct clerk_plan *plan, int channel)
{
	int ends[2] = {-1, -1};
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	struct error err;

	if (pid == 0) {
		close(channel);
		close(ends[0]);
		become_clerk(plan, ends[1]);
	}
	if (pid < 0) {
		error_set_errno(&err, "start a clerk");
		parcel_send_error(channel, &err);
	} else {
		parcel_send(channel, PARCEL_DONE, 0, NULL, 0, ends[0]);
	}
	fd_close(&ends[0]);
	fd_close(&ends[1]);
}

static int settle(const struct clerk_plan *plan, struct error *err)
{
	const char *cgroup = plan->config->workspace_cgroup;
	struct error stale;

	setsid();
	prctl(PR_SET_NAME, "redoubt-usher");
	/* Whoever reads the service's output must see its end. Stdin is /dev/null. */
	if (dup2(STDIN_FILENO, STDOUT_FILENO) < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR)
		return fail_errno(err, "set up the usher");
	if (cgroup && subgroup_enter_other(cgroup, err) < 0)
		return fail_context(err, "--workspace-cgroup %s", cgroup);
	if (furnishing_renew(plan->state, &stale) < 0)
		log_warning("%s", stale.text);
	return 0;
}

static int serve(const struct clerk_plan *plan, int channel, struct error *err)
{
	static struct parcel request;

	while (parcel_receive(channel, &request, NULL) > 0) {
		if (request.type != PARCEL_CLERK || request.size)
			return fail(err, "the front sent the usher a request of type %u",
				    request.type);
		fork_clerk(plan, channel);
	}
	return 0;
}

static _Noreturn void become_usher(const struct clerk_plan *plan, int channel, bool is_last)
{
	struct error err;

	if (settle(plan, &err) < 0) {
		parcel_send_error(channel, &err);
		_exit(1);
	}
	parcel_send(channel, PARCEL_DONE, 0, NULL, 0, -1);
	if (serve(plan, channel, &err) < 0)
		logger_fatal(err.text);
	close(channel);
	(void)signal(SIGCHLD, SIG_DFL);
	if (is_last && clerk_put_all_away(plan, &err) < 0)
		logger_fatal(err.text);
	_exit(0);
}

/*
 * When a container's pid 1 ends, the kernel kills all that is left. That is the service itself, or
 * a parent such as tini that ends with it. systemd does not.
 */
static bool container_ends_with_us(void)
{
	struct stat own;

	if (getpid() == 1)
		return true;
	return getppid() == 1 && !getenv("INVOCATION_ID") && stat("/proc/self/ns/pid", &own) == 0 &&
	       own.st_ino != HOSTS_PID_NAMESPACE;
}

int usher_start(const struct clerk_plan *plan, const struct state_directory *state,
		const struct languages *languages, struct error *err)
{
	bool is_last = container_ends_with_us();
	AUTO_FREE struct arena arena = {0};
	struct parcel *reply = arena_new(&arena, struct parcel);
	AUTO_CLOSE int own = -1;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "connect to the usher");
	own = ends[0];
	pid = fork();
	if (pid == 0) {
		close(own);
		close(state->directory);
		close(state->lock);
		languages_release_images(languages); /* its children outlive the service */
		become_usher(plan, ends[1], is_last);
	}
	close(ends[1]);
	if (pid < 0 || parcel_receive(own, reply, NULL) <= 0)
		return fail_errno(err, "start the usher");
	if (reply->type == PARCEL_FAILED)
		return fail_code(err, (int)reply->value, "%s", reply->data);
	return fd_take(&own);
}
