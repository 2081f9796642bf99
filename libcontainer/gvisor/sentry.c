#include "gvisor/sentry.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "base/socket.h"
#include "gvisor/stage.h"
#include "spec/process.h"

#define CONTROL_SOCKET STAGE STAGE_STATE "/runsc-" RUNSC_CONTAINER ".sock"
#define LONGEST_REPLY (16 * KIB)
#define MOST_DESCRIPTORS 128 /* that the sentry takes with one call */

struct call {
	const char *method;
	const char *argument; /* JSON */
	int fds[MOST_DESCRIPTORS];
	size_t fd_count;
};

/* Returns the connection on which the reply will come. */
static int send_call(struct arena *arena, const struct call *call, struct error *err)
{
	char *text =
		arena_printf(arena, "{\"method\":\"%s\",\"arg\":%s}", call->method, call->argument);
	const size_t size = call->fd_count * sizeof(int);
	struct cmsghdr *rights = arena_array(arena, 1, CMSG_SPACE(size));
	struct msghdr first_byte = {.msg_iov = &(struct iovec){text, 1},
				    .msg_iovlen = 1,
				    .msg_control = size ? rights : NULL,
				    .msg_controllen = size ? CMSG_SPACE(size) : 0};
	AUTO_CLOSE int sentry = socket_connect(CONTROL_SOCKET, SOCK_STREAM, err);

	if (sentry < 0)
		return fail(err,
			    "gVisor is not running: the container has not started, or has ended");
	*rights = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(rights), call->fds, size);
	if (sendmsg(sentry, &first_byte, MSG_NOSIGNAL) < 0 ||
	    socket_send(sentry, text + 1, strlen(text + 1), -1) < 0)
		return fail_errno(err, "call gVisor's %s", call->method);
	return fd_take(&sentry);
}

static const char *member_text(const struct json *object, const char *key)
{
	const struct json *member = json_member(object, key);

	return member && member->text ? member->text : "";
}

/* Nothing marks the reply's end but that it is whole. */
static int make_call(struct arena *arena, const struct call *call, const struct json **result,
		     struct error *err)
{
	AUTO_CLOSE int sentry = send_call(arena, call, err);
	char *text = arena_array(arena, LONGEST_REPLY + 1, 1);
	size_t length = 0;
	struct json *reply;

	if (sentry < 0)
		return -1;
	do {
		ssize_t got = read(sentry, text + length, LONGEST_REPLY - length);

		if (got <= 0)
			return fail(err, "gVisor gave no answer to %s", call->method);
		length += (size_t)got;
	} while (json_parse(arena, text, length, &reply, err) < 0);
	if (!text_equal(member_text(reply, "success"), "true"))
		return fail(err, "gVisor refused %s: %s", call->method,
			    text_printable(arena, member_text(reply, "err")));
	*result = json_member(reply, "result");
	return 0;
}

/* `fds` become the program's from 0 up. */
struct execution {
	struct strings arguments;
	uint64_t capabilities;
	bool terminal;
	struct ids fds;
};

static const char *exec_argument(struct arena *arena, const struct execution *execution)
{
	static const char *const sets[] = {"PermittedCaps", "EffectiveCaps", "BoundingCaps"};
	struct json_writer out = {.text.arena = arena};

	json_open_object(&out, NULL);
	json_put_string(&out, "ContainerID", RUNSC_CONTAINER);
	json_encode(&out, "argv", &json_strings, &execution->arguments);
	json_put_raw(&out, "envv", "[\"HOME=/\"]");
	json_put_string(&out, "wd", "/");
	json_put_bool(&out, "StdioIsPty", execution->terminal);
	json_open_object(&out, "Capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		json_put_u64(&out, sets[i], execution->capabilities);
	json_close_object(&out);
	json_open_array(&out, "GuestFDs");
	for (size_t fd = 0; fd < execution->fds.count; fd++)
		json_put_u64(&out, NULL, fd);
	json_close_array(&out);
	json_close_object(&out);
	return out.text.data;
}

static int make_numeric_call(struct arena *arena, const struct call *call, struct error *err)
{
	const struct json *result;
	uint32_t number;

	if (make_call(arena, call, &result, err) < 0)
		return -1;
	if (!result || !result->text || !parse_u32(result->text, &number) || number > INT32_MAX)
		return fail(err, "gVisor's answer to %s is not a number", call->method);
	return (int)number;
}

/* As gVisor's root. A descriptor past those that are named is the program's file. */
static pid_t start_guest_program(struct arena *arena, const struct execution *execution,
				 struct error *err)
{
	AUTO_CLOSE int program = open(STAGE STAGE_GUEST, O_RDONLY | O_CLOEXEC);
	struct call call = {"containerManager.ExecuteAsync", exec_argument(arena, execution)};

	if (program < 0)
		return fail(err, "cannot exec before the start, at which gVisor boots");
	if (execution->fds.count >= MOST_DESCRIPTORS)
		return fail(err, "gVisor takes fewer than %d descriptors", MOST_DESCRIPTORS - 2);
	FOR_EACH(fd, &execution->fds)
		call.fds[call.fd_count++] = (int)*fd;
	call.fds[call.fd_count++] = program;
	return make_numeric_call(arena, &call, err);
}

static const struct call *wait_call(struct arena *arena, pid_t pid)
{
	struct call *call = arena_new(arena, struct call);

	call->method = "containerManager.WaitPID";
	call->argument = arena_printf(arena, "{\"CID\":\"" RUNSC_CONTAINER "\",\"PID\":%d}", pid);
	return call;
}

pid_t sentry_exec(const struct guest_start *guest, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct execution execution = {.capabilities = guest->capabilities,
				      .terminal = guest->terminal};
	const uint32_t channel = 3 + guest->extra_fds;
	struct error ignored;
	int waiting;
	pid_t pid;

	execution.arguments = guest_arguments(&arena, channel, NULL);
	for (uint32_t fd = 0; fd <= channel; fd++)
		*list_add(&arena, &execution.fds) = fd < channel ? fd : (uint32_t)guest->channel;
	pid = start_guest_program(&arena, &execution, err);

	/* The sentry keeps a record of the process until it is asked to wait for it. */
	waiting = pid < 0 ? -1 : send_call(&arena, wait_call(&arena, pid), &ignored);
	fd_close(&waiting);
	return pid;
}

int sentry_signal(pid_t pid, int signal, enum signal_reach reach, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct call call = {"containerManager.Signal",
				  arena_printf(&arena,
					       "{\"CID\":\"" RUNSC_CONTAINER
					       "\",\"PID\":%d,\"Signo\":%d,\"Mode\":%d}",
					       pid, signal, (int)reach)};
	const struct json *result;

	return make_call(&arena, &call, &result, err);
}

int sentry_set_limits(const int64_t limits[REQUEST_LIMITS], struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct execution execution = {
		.arguments = guest_arguments(&arena, 0, limits),
		.capabilities = (uint64_t)1 << CAP_SYS_RESOURCE,
	};
	int result = start_guest_program(&arena, &execution, err);

	if (result < 0 || (result = make_numeric_call(&arena, wait_call(&arena, result), err)) < 0)
		return fail_context(err, "set the limits");
	errno = WIFEXITED(result) ? WEXITSTATUS(result) : EINTR;
	return errno ? fail_errno(err, "set the limits in gVisor's cgroup") : 0;
}
