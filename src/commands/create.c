/* `create`, `start`, and `run`, which is both in one process. */
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/number.h"
#include "base/process.h"
#include "commands/handover.h"
#include "commands/run.h"
#include "container/checkpoint.h"
#include "foreground/foreground.h"
#include "foreground/notify.h"

#define AT(member) offsetof(struct run_options, member)

/* `create` takes those after the first three. */
static const struct flag run_flags[] = {
	{"detach", 'd', FLAG_SWITCH, AT(detach), NULL, "return once the container runs"},
	{"keep", 0, FLAG_SWITCH, AT(keep), NULL, "do not delete the container when it ends"},
	{"no-subreaper", 0, FLAG_SWITCH, AT(no_subreaper), NULL, "do not adopt orphaned processes"},
	{"bundle", 'b', FLAG_TEXT, AT(bundle), "DIR",
	 "the bundle (default: the working directory)"},
	HANDOVER_FLAGS(struct run_options),
	{"no-pivot", 0, FLAG_SWITCH, AT(no_pivot), NULL,
	 "use chroot, for a root that is a ramdisk"},
	{"no-new-keyring", 0, FLAG_SWITCH, AT(no_new_keyring), NULL,
	 "keep the caller's session keyring"},
	{0},
};

/* Socket activation: the descriptors come first, and the program is pid 1 to itself. */
static void pass_service_environment(struct arena *arena, struct container_request *request)
{
	struct strings *env = &request->spec->process->env;
	const char *count_text = getenv("LISTEN_FDS");
	const char *pid_text = getenv("LISTEN_PID");
	const char *names = getenv("LISTEN_FDNAMES");
	uint32_t count;
	uint32_t pid;

	request->notify_socket = notify_is_wanted();
	if (request->notify_socket)
		strings_add(arena, env, "NOTIFY_SOCKET=" CONTAINER_NOTIFY_SOCKET);
	if (!count_text || !pid_text || !parse_u32(count_text, &count) || !count ||
	    !parse_u32(pid_text, &pid) || (pid_t)pid != getpid())
		return;
	request->workload.extra_fds += count;
	strings_add(arena, env, arena_printf(arena, "LISTEN_FDS=%u", count));
	strings_add(arena, env, "LISTEN_PID=1");
	if (names)
		strings_add(arena, env, arena_printf(arena, "LISTEN_FDNAMES=%s", names));
}

static int read_request(struct invocation *call, const struct run_options *options, bool detached,
			struct container_request *request, struct error *err)
{
	const struct process *process;

	*request = (struct container_request){
		.id = call->args.items[0],
		.bundle = invocation_path(call, options->bundle, err),
		.spec = arena_new(call->arena, struct spec),
		.policy = arena_new(call->arena, struct policy),
		.workload = options->workload,
		.no_pivot = options->no_pivot,
		.no_new_keyring = options->no_new_keyring,
	};
	if (!request->bundle || invocation_policy(call, request->policy, err) < 0 ||
	    spec_load(call->arena, request->bundle, request->spec, err) < 0)
		return -1;
	process = request->spec->process;
	if (process)
		pass_service_environment(call->arena, request);
	return handover_check(&request->workload, process && process->terminal, detached, err);
}

static int create(struct invocation *call, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct container_request request;

	if (read_request(call, call->options, true, &request, err) < 0)
		return -1;
	return container_create(&call->runtime, &request, &container, err);
}

static int start_detached(struct container *container, struct error *err)
{
	AUTO_CLOSE int notify = -1;

	if (notify_listen(container, &notify, err) < 0 || container_start(container, err) < 0)
		return -1;
	return notify_await(notify, container, err);
}

/* A restored container runs already. */
static int attend(struct container *container, struct foreground *foreground, bool is_restored,
		  struct error *err)
{
	int status;

	if (foreground_attach(foreground, &container->init, err) < 0 ||
	    notify_listen(container, &foreground->notify, err) < 0 ||
	    (!is_restored && container_start(container, err) < 0) ||
	    foreground_attend(foreground, &container->init, err) < 0)
		return -1;
	status = container_wait(container, err);
	foreground_finish(foreground);
	return status < 0 ? -1 : process_exit_code(status);
}

int run_bundle(struct invocation *call, const struct run_options *options,
	       const struct checkpoint_options *image, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	AUTO_FOREGROUND struct foreground foreground = {0};
	struct container_request request;
	struct error cleaning;
	int status;

	if (read_request(call, options, options->detach, &request, err) < 0)
		return -1;
	request.started_by_caller = true;
	if ((!options->detach &&
	     foreground_prepare(call->arena, &foreground,
				request.spec->process && request.spec->process->terminal,
				!options->no_subreaper, &request.workload, err) < 0) ||
	    (image ? container_restore(&call->runtime, &request, image, &container, err)
		   : container_create(&call->runtime, &request, &container, err)) < 0)
		return -1;
	if (options->detach)
		status = image ? 0 : start_detached(&container, err);
	else
		status = attend(&container, &foreground, image, err);
	if (status >= 0 && (options->detach || options->keep))
		return status;

	/* Another command may have deleted it. */
	if (container_delete(&container, true, &cleaning) == 0 ||
	    cleaning.code == CONTAINER_UNKNOWN)
		return status;
	if (status < 0)
		log_warning("%s is left for \"delete --force\": %s", container.id, cleaning.text);
	else
		error_set(err, cleaning.code, "%s is left for \"delete --force\": %s", container.id,
			  cleaning.text);
	return -1;
}

static int run(struct invocation *call, struct error *err)
{
	return run_bundle(call, call->options, NULL, err);
}

static int start(struct invocation *call, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;

	if (invocation_container(call, CONTAINER_CHANGE, &container, err) < 0)
		return -1;
	return start_detached(&container, err);
}

const struct command create_command = {
	.name = "create",
	.arguments = "ID",
	.summary = "build a container, up to the last step before its program",
	.flags = run_flags + 3,
	.options_size = sizeof(struct run_options),
	.least_args = 1,
	.most_args = 1,
	.failure_prefix = "redoubt create failed",
	.run = create,
};

const struct command start_command = {
	.name = "start",
	.arguments = "ID",
	.summary = "run a created container's program",
	.least_args = 1,
	.most_args = 1,
	.run = start,
};

const struct command run_command = {
	.name = "run",
	.arguments = "ID",
	.summary = "create and start a container, and delete it when it ends",
	.flags = run_flags,
	.options_size = sizeof(struct run_options),
	.least_args = 1,
	.most_args = 1,
	.failure_prefix = "redoubt run failed",
	.run = run,
};
