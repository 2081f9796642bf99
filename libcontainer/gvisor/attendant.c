/* A stand-in up to the start of its program, and how it ends. */
#include "gvisor/attendant.h"

#include <fcntl.h>
#include <sys/capability.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "gvisor/watch.h"
#include "launch/channel.h"
#include "launch/program.h"

enum { EXEC_FAILED = 255, NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

static int boot_kernel(struct attendant *self, const struct guest_start *guest, struct error *err)
{
	const struct runsc_boot boot = {.program = self->stand_in.kept,
					.guest = *guest,
					.limits = self->limits,
					.rlimits = &self->request.confine.process->rlimits,
					.host_network = self->host_network.value,
					.root_changes = self->request.root_changes};
	pid_t sentry = runsc_boot(self->request.arena, &boot, err);

	if (sentry < 0)
		return fail_context(err, "kernel.isolation: start gVisor");
	self->sentry = sentry;
	fd_close(&self->stand_in.kept);
	return 0;
}

static int start_guest(struct attendant *self, struct error *err)
{
	struct guest_start guest = {.extra_fds = self->options.extra_fds,
				    .terminal = self->request.confine.process->terminal,
				    .capabilities = self->order.capabilities};
	struct guest_report hello;
	int pair[2];
	int result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "socketpair");
	self->guest = pair[0];
	guest.channel = pair[1];
	if (self->request.confine.is_exec)
		result = self->guest_pid = sentry_exec(&guest, err);
	else
		result = boot_kernel(self, &guest, err);
	fd_close(&pair[1]);
	if (result < 0 && self->request.confine.is_exec)
		err->code = KERNEL_TAKES_NO_PROCESS;
	if (result < 0)
		return -1;
	if (!watch_read_report(self, &hello))
		return fail_code(err, KERNEL_TAKES_NO_PROCESS,
				 "gVisor started no process; is the memory limit too low?");
	if (hello.kind != REPORT_HELLO || hello.value != GUEST_PROTOCOL_VERSION)
		return fail(err, "another release of redoubt started this container; restart it");
	return 0;
}

/* A look at the file's name and mode, for the errors that engines expect before the start. */
static int find_program(struct attendant *self, struct error *err)
{
	if (!self->program)
		self->program =
			program_find(self->request.arena, self->request.confine.process, err);
	return self->program ? 0 : -1;
}

/* The kernel boots now if it can, so that its time is not the program's. */
static int prepare(void *context, struct error *err)
{
	struct attendant *self = context;
	sigset_t requests;

	sigemptyset(&requests);
	sigaddset(&requests, REQUEST_CARRIER);
	if (sigprocmask(SIG_BLOCK, &requests, NULL) < 0)
		return fail_errno(err, "block signals");
	if (!self->request.confine.process->args.count)
		return 0;
	if (!self->options.fails_as_program && find_program(self, err) < 0)
		return -1;
	return self->host_network.set && !self->request.confine.is_exec ? start_guest(self, err)
									: 0;
}

static void note_beginning(const struct attendant *self)
{
	if (self->options.count)
		self->options.count->has_begun = true;
}

static _Noreturn void fail_as_program(const struct attendant *self, const struct error *err)
{
	note_beginning(self);
	watch_complain(self, err->text);
	if (!self->options.fails_as_program)
		_exit(EXEC_FAILED);
	_exit(err->code == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

static int fail_in_guest(const struct attendant *self, const struct guest_report *failure,
			 struct error *err)
{
	static const char *const steps[GUEST_STEPS] = {
		[GUEST_STEP_SUPERVISE] = "start the process",
		[GUEST_STEP_LIMITS] = "set the resource limits",
		[GUEST_STEP_CREDENTIALS] = "set the credentials",
		[GUEST_STEP_DIRECTORY] = "chdir to cwd",
		[GUEST_STEP_FILTER] = "load the seccomp filter",
		[GUEST_STEP_CONNECT] = "connect to the port",
	};

	errno = failure->value;
	if (failure->detail < GUEST_STEP_EXECUTE)
		return fail_errno(err, "%s under gVisor", steps[failure->detail]);
	error_set_errno(err, "exec %s", self->program);
	fail_as_program(self, err);
}

static int start_program(struct attendant *self, struct error *err)
{
	const struct text order = order_write(self->request.arena, &self->order,
					      self->request.confine.process, self->program);
	struct guest_report report;

	note_beginning(self);
	if (socket_send(self->guest, order.data, order.length, -1) < 0)
		return fail_code(err, KERNEL_TAKES_NO_PROCESS, "give gVisor the process: %s",
				 strerror(errno));
	if (self->options.count)
		self->options.count->is_traced = self->order.head.flags & ORDER_TRACE;
	while (watch_read_report(self, &report)) {
		if (report.kind == REPORT_FAILED)
			return fail_in_guest(self, &report, err);
		if (report.kind == REPORT_STARTED) {
			self->program_pid = report.value;
			break;
		}
	}
	return 0;
}

static int catch_signals(struct attendant *self, struct error *err)
{
	sigset_t all;

	sigfillset(&all);
	if (sigprocmask(SIG_BLOCK, &all, NULL) < 0 ||
	    (self->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
		return fail_errno(err, "catch signals");
	return 0;
}

static int drop_capabilities(struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	return capset(&header, none) < 0 ? fail_errno(err, "drop the capabilities") : 0;
}

static int begin(struct attendant *self, struct error *err)
{
	if (!self->request.confine.process->args.count)
		_exit(0);
	if (find_program(self, err) < 0)
		fail_as_program(self, err);
	if (catch_signals(self, err) < 0 ||
	    (!self->request.confine.is_exec && watch_take_signals(self, err) < 0) ||
	    (self->guest < 0 && start_guest(self, err) < 0) || start_program(self, err) < 0)
		return -1;
	return drop_capabilities(err);
}

/* Pid 1 cannot die of a signal that it sends itself, and so exits as a shell would. */
static _Noreturn void end_as(int status)
{
	struct error ignored;

	if (WIFSIGNALED(status) && process_reset_signals(&ignored) == 0)
		kill(getpid(), WTERMSIG(status));
	_exit(process_exit_code(status));
}

static void run(void *context, int channel, struct error *err)
{
	struct attendant *self = context;
	int status;

	if (begin(self, err) < 0)
		return;
	if (self->options.relayed_port)
		_exit(0);
	if (!self->options.under_reaper) {
		fd_close(&channel);
		end_as(watch_until_end(self));
	}
	channel_send(channel, MESSAGE_STARTED, 0, NULL, -1, err);
	status = watch_until_end(self);
	channel_send(channel, MESSAGE_ENDED, status, NULL, -1, err);
	end_as(status);
}

struct stand_in *attendant_plan(const struct guest_request *request, struct error *err)
{
	struct attendant *self = arena_new(request->arena, struct attendant);
	const char *stack = request->network_stack;
	struct request limits[REQUEST_LIMITS];
	size_t count = requests_for_limits(&request->confine.spec->platform.resources, limits);

	*self = (struct attendant){
		.stand_in = {.context = self, .kept = -1, .prepare = prepare, .run = run},
		.request = *request,
		.options = *request->options,
		.host_network = {text_equal(stack, NETWORK_STACK_HOST), stack != NULL},
		.program = request->options->relayed_port ? "" : NULL,
		.signals = -1,
		.guest = -1,
	};
	for (size_t i = 0; i < count; i++)
		self->limits[limits[i].kind] = limits[i].value;
	return order_plan(request, &self->order, err) < 0 ? NULL : &self->stand_in;
}
