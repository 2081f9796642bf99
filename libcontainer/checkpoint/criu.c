#include "checkpoint/criu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/socket.h"
#include "checkpoint/criu_log.h"
#include "launch/channel.h"
#include "launch/enclosure.h"
#include "launch/report.h"

/* Some engines call with no PATH. CRIU needs one too, for tar and iptables. */
#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The numbers of rpc.proto. */
enum { TYPE_NOTIFY = 6, TYPE_FEATURE_CHECK = 9, TYPE_VERSION = 10 };
enum { REQUEST_TYPE = 1, REQUEST_OPTIONS, REQUEST_GO_ON, REQUEST_KEEP_OPEN, REQUEST_FEATURES };
enum { REPLY_TYPE = 1, REPLY_SUCCESS, REPLY_EVENT = 5, REPLY_FEATURES = 8, REPLY_VERSION = 10 };
enum { EVENT_NAME = 1, EVENT_PID };
enum { FEATURE_TRACKING = 1, FEATURE_LAZY_PAGES };
enum { VERSION_MAJOR = 1, VERSION_MINOR };

/* Older ones restore a process without its no_new_privs, and say nothing. */
enum { OLDEST_MAJOR = 3, OLDEST_MINOR = 19 };

enum { LONGEST_REPLY = 16384 };

static const char *search_path(struct arena *arena)
{
	const char *given = getenv("PATH");

	return given && *given ? arena_printf(arena, "%s:" USUAL_PATH, given) : USUAL_PATH;
}

const char *criu_find(struct arena *arena, struct error *err)
{
	struct strings directories = text_split(arena, search_path(arena), ":");

	FOR_EACH(directory, &directories) {
		const char *path = arena_printf(arena, "%s/criu", *directory);
		struct stat status;

		/* An engine's working directory may be the bundle. */
		if (path[0] == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(path, X_OK) == 0)
			return path;
	}
	error_set(err, ENOENT,
		  "checkpoint and restore need the program criu, which is not installed");
	return NULL;
}

/* In two moves, since one of them may be another's place. Closes all others but the channel. */
static int place_descriptors(int fds[CRIU_FDS], int *channel)
{
	*channel = fcntl(*channel, F_DUPFD_CLOEXEC, CRIU_FDS);
	if (*channel < 0)
		return -1;
	child_report_to(*channel);
	for (int i = 0; i < CRIU_FDS; i++)
		if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, CRIU_FDS)) < 0)
			return -1;
	for (int i = 0; i < CRIU_FDS; i++)
		if (fds[i] < 0)
			close(i);
		else if (dup2(fds[i], i) < 0)
			return -1;
	return fd_close_others(CRIU_FDS, channel, 1);
}

/*
 * CRIU looks for descriptors among those of whoever made its socket. Made here, that is CRIU
 * itself, whichever pid namespace it is in. Returns only on failure.
 */
static int become_criu(const struct criu *criu, const char *program,
		       const struct criu_setting *setting, int channel, struct error *err)
{
	const char *rpc_number = arena_printf(criu->arena, "%d", CRIU_FD_RPC);
	int fds[CRIU_FDS];
	int rpc[2];

	child_report_to(channel);
	memset(fds, -1, sizeof(fds));
	fds[CRIU_FD_INPUT] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (setting->prepare && setting->prepare(setting->context, fds, err) < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, rpc) < 0)
		return fail_errno(err, "socketpair");
	fds[CRIU_FD_RPC] = rpc[0];
	fds[CRIU_FD_OUTPUT] = fds[CRIU_FD_ERRORS] = criu->output;
	if (channel_send(channel, MESSAGE_READY, 0, NULL, rpc[1], err) < 0 ||
	    process_reset_signals(err) < 0)
		return -1;

	/* A signal to the caller's process group must not catch it holding a container. */
	if (setsid() < 0 || setenv("PATH", search_path(criu->arena), 1) < 0 ||
	    place_descriptors(fds, &channel) < 0)
		return fail_errno(err, "prepare to run %s", program);
	execl(program, "criu", "swrk", rpc_number, NULL);
	return fail_errno(err, "run %s", program);
}

static int await_exec(struct criu *criu, int channel, struct error *err)
{
	for (;;) {
		struct message message;
		AUTO_CLOSE int fd = -1;

		switch (channel_receive(channel, &message, &fd, err)) {
		case MESSAGE_LOG:
			log_debug("%s", message.text);
			break;
		case MESSAGE_READY:
			fd_replace(&criu->rpc, fd_take(&fd));
			break;
		case MESSAGE_CLOSED:
			return criu->rpc >= 0 ? 0
					      : fail(err, "the process for CRIU was killed (is the "
							  "container's memory limit too low?)");
		default:
			return -1;
		}
	}
}

int criu_start(struct arena *arena, const struct criu_setting *setting, struct criu *criu,
	       struct error *err)
{
	const char *program = criu_find(arena, err);
	AUTO_CLOSE int ours = -1;
	int channel[2];

	if (!program)
		return -1;
	criu->arena = arena;
	criu->output = memfd_create("criu-output", MFD_CLOEXEC);
	if (criu->output < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno(err, "prepare to run %s", program);
	ours = channel[0];
	criu->pid = enclosure_fork(setting->enclosure, err);
	if (criu->pid == 0) {
		fd_close(&ours);
		become_criu(criu, program, setting, channel[1], err);
		child_fail(err);
	}
	fd_close(&channel[1]);
	return criu->pid < 0 ? -1 : await_exec(criu, ours, err);
}

/* Returns its wait status, or -1. */
static int hang_up(struct criu *criu)
{
	pid_t pid = criu->pid;

	fd_close(&criu->rpc);
	criu->pid = 0;
	return pid > 0 ? process_reap(pid) : -1;
}

void criu_close(struct criu *criu)
{
	hang_up(criu);
	fd_close(&criu->output);
}

static int fail_with_log(struct criu *criu, const char *log, struct error *err)
{
	int status = hang_up(criu);
	const char *lines = criu_log_quote(criu->arena, log, criu->output);

	if (WIFSIGNALED(status))
		error_set(err, EIO, "CRIU was killed by signal %d", WTERMSIG(status));
	else
		error_set(err, EIO, "CRIU failed");
	return fail_code(err, EIO, "%s%s%s%s", arena_strdup(criu->arena, err->text),
			 log ? arena_printf(criu->arena, " (its log is %s)", log) : "",
			 *lines ? ": " : "", lines);
}

/* Sends a message. False unless the reply tells of success. */
static bool exchange(struct criu *criu, const struct text *message, struct protobuf_bytes *reply,
		     int *fd)
{
	char buffer[LONGEST_REPLY];
	ssize_t size = socket_send(criu->rpc, message->data, message->length, -1) < 0
			       ? -1
			       : socket_receive(criu->rpc, buffer, sizeof(buffer), fd);

	if (size <= 0)
		return false;
	*reply = (struct protobuf_bytes){arena_copy(criu->arena, buffer, (size_t)size),
					 (size_t)size};
	return protobuf_get_number(*reply, REPLY_SUCCESS);
}

static int tell_of_event(struct criu *criu, const struct criu_request *request,
			 struct protobuf_bytes fields, int *fd, struct error *err)
{
	struct protobuf_bytes name = protobuf_get_bytes(fields, EVENT_NAME);
	struct criu_event event = {arena_copy(criu->arena, name.data, name.size),
				   (pid_t)protobuf_get_number(fields, EVENT_PID), fd_take(fd)};
	int result;

	log_debug("criu: %s", event.name);
	result = request->on_event(request->context, &event, err);
	fd_close(&event.fd);
	return result;
}

int criu_ask(struct criu *criu, const struct criu_request *request, struct error *err)
{
	struct text message = {.arena = criu->arena};

	/* An earlier one must not be quoted. */
	unlink(request->log);
	protobuf_put_number(&message, REQUEST_TYPE, request->type);
	protobuf_put_message(&message, REQUEST_OPTIONS, &request->options);
	for (;;) {
		struct protobuf_bytes reply;
		AUTO_CLOSE int fd = -1;

		if (!exchange(criu, &message, &reply, &fd))
			return fail_with_log(criu, request->log, err);
		if (protobuf_get_number(reply, REPLY_TYPE) != TYPE_NOTIFY)
			return 0;
		if (tell_of_event(criu, request, protobuf_get_bytes(reply, REPLY_EVENT), &fd, err) <
		    0)
			return -1;
		message.length = 0;
		protobuf_put_number(&message, REQUEST_TYPE, TYPE_NOTIFY);
		protobuf_put_number(&message, REQUEST_GO_ON, true);
	}
}

static int ask_about(struct arena *arena, const struct text *question, unsigned field,
		     struct protobuf_bytes *answer, struct error *err)
{
	AUTO_CRIU struct criu criu = CRIU_NONE;
	struct protobuf_bytes reply;
	AUTO_CLOSE int fd = -1;

	if (criu_start(arena, &(struct criu_setting){0}, &criu, err) < 0)
		return -1;
	if (!exchange(&criu, question, &reply, &fd))
		return fail_with_log(&criu, NULL, err);
	*answer = protobuf_get_bytes(reply, field);
	return 0;
}

static const char *ask_version(struct arena *arena, struct error *err)
{
	struct text question = {.arena = arena};
	struct protobuf_bytes answer;
	const char *version;
	uint64_t major;
	uint64_t minor;

	protobuf_put_number(&question, REQUEST_TYPE, TYPE_VERSION);
	if (ask_about(arena, &question, REPLY_VERSION, &answer, err) < 0)
		return NULL;
	major = protobuf_get_number(answer, VERSION_MAJOR);
	minor = protobuf_get_number(answer, VERSION_MINOR);
	version = arena_printf(arena, "%" PRIu64 ".%" PRIu64, major, minor);
	if (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR))
		return version;
	error_set(err, ENOTSUP, "CRIU %s is too old: checkpoint and restore need %d.%d", version,
		  OLDEST_MAJOR, OLDEST_MINOR);
	return NULL;
}

int criu_probe(struct arena *arena, struct criu_abilities *abilities, struct error *err)
{
	const char *version = ask_version(arena, err);
	struct text question = {.arena = arena};
	struct text features = {.arena = arena};
	struct protobuf_bytes answer;

	protobuf_put_number(&features, FEATURE_TRACKING, true);
	protobuf_put_number(&features, FEATURE_LAZY_PAGES, true);
	protobuf_put_number(&question, REQUEST_TYPE, TYPE_FEATURE_CHECK);
	protobuf_put_message(&question, REQUEST_FEATURES, &features);
	if (!version || ask_about(arena, &question, REPLY_FEATURES, &answer, err) < 0)
		return -1;
	*abilities = (struct criu_abilities){version, protobuf_get_number(answer, FEATURE_TRACKING),
					     protobuf_get_number(answer, FEATURE_LAZY_PAGES)};
	return 0;
}
