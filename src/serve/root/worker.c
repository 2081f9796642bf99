#include "serve/root/worker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "serve/common/job_order.h"
#include "serve/common/protocol.h"
#include "state/audit_log.h"

#define SPOOL_RELEASE_BYTES (128 * 1024)

struct worker {
	const struct worker_plan *plan;
	int channel;
	struct runtime runtime;
	int input, output, errors;
	struct job *job;
	struct order order;
	bool ran;

	struct job *compiler; /* until the program has its files */
	int compiler_output;
	struct job_result compiled;
	enum fault fault;
};

static int open_spool_file(int spool, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *name = arena_printf(&arena, "spool.%d", getpid());
	AUTO_CLOSE int fd = openat(spool, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd_take(&fd);
	/* Not every file system has O_TMPFILE. */
	fd = openat(spool, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || unlinkat(spool, name, 0) < 0)
		return fail_errno(err, "make a file for the job's output");
	return fd_take(&fd);
}

static int blame(struct worker *worker, enum fault fault)
{
	worker->fault = fault;
	return -1;
}

static bool audit_log_works(const struct worker *worker, struct error *err)
{
	return !worker->plan->audit_log || audit_log_check(worker->plan->audit_log, err) == 0;
}

static int set_up(struct arena *arena, struct worker *worker, struct error *err)
{
	if (!audit_log_works(worker, err))
		return blame(worker, FAULT_AUDIT_LOG);
	if (runtime_init(arena, &worker->runtime, err) < 0)
		return -1;
	worker->runtime.audit_log = worker->plan->audit_log;
	if (job_runtime_init(&worker->runtime, false, err) < 0)
		return -1;
	worker->input = memfd_create("stdin", MFD_CLOEXEC);
	if (worker->input < 0)
		return fail_errno(err, "make a file for the job's input");
	if (worker->plan->language->compiler.command.count &&
	    (worker->compiler_output = open_spool_file(worker->plan->spool, err)) < 0)
		return -1;
	worker->output = open_spool_file(worker->plan->spool, err);
	worker->errors = worker->output < 0 ? -1 : open_spool_file(worker->plan->spool, err);
	return worker->errors < 0 ? -1 : 0;
}

static struct strings joined(struct arena *arena, const struct strings *first,
			     const struct strings *second)
{
	struct strings both = strings_copy(arena, first);

	FOR_EACH(item, second)
		strings_add(arena, &both, *item);
	return both;
}

static struct job *prepare(struct worker *worker, const struct order *order, struct error *err)
{
	struct arena *arena = worker->runtime.arena;
	struct job_description job = language_describe(worker->plan->language);

	job_limits_replace(&job.limits, &order->limits);
	job.args = order->command.count ? order->command : joined(arena, &job.args, &order->args);
	job.env = joined(arena, &job.env, &order->env);
	job.input = worker->input;
	job.output = worker->output;
	job.errors = worker->errors;
	return job_prepare(&worker->runtime, &job, err);
}

/* With a client's variables, such as LD_PRELOAD, its code would run under the compiler's limits. */
static int build_compilers_sandbox(struct worker *worker, struct error *err)
{
	const struct language *language = worker->plan->language;
	struct job_description job = language_describe(language);

	if (!order_compiles(&worker->order, language))
		return 0;
	job.limits = language->compiler.limits;
	job.args = language->compiler.command;
	job.input = -1;
	job.output = job.errors = worker->compiler_output;
	worker->compiler = job_prepare(&worker->runtime, &job, err);
	return worker->compiler ? 0 : blame(worker, FAULT_SANDBOX);
}

/* For a warm sandbox the order is still empty. A failure is the order's if none occurs without. */
static int build_sandbox(struct worker *worker, struct error *err)
{
	struct error same;

	worker->job = prepare(worker, &worker->order, err);
	if (worker->job)
		return build_compilers_sandbox(worker, err);
	if (worker->plan->cold)
		worker->job = prepare(worker, &(struct order){0}, &same);
	return blame(worker, worker->job ? FAULT_NONE : FAULT_SANDBOX);
}

/* Works on a copy, since the front can still write to the file. */
static int read_order(struct worker *worker, int file, size_t size, struct error *err)
{
	struct arena *arena = worker->runtime.arena;
	char *data;

	if (size > order_max_size(worker->plan->config->max_body))
		return fail(err, "the order is too large");
	data = arena_array(arena, size, 1);
	if (pread(file, data, size, 0) != (ssize_t)size)
		return fail(err, "the order is incomplete");
	if (order_decode(arena, data, size, &worker->order, err) < 0 ||
	    order_check(&worker->order, worker->plan->language, err) < 0)
		return -1;
	if (worker->job && order_is_cold(&worker->order))
		return fail(err, "the order does not suit a warm sandbox");
	return 0;
}

/* Returns 1 with the order, and 0 when the front has let go of the worker. */
static int await_order(struct worker *worker, struct error *err)
{
	struct pollfd events[] = {
		{.fd = worker->channel, .events = POLLIN},
		{.fd = worker->job ? job_pidfd(worker->job) : -1, .events = POLLIN},
		{.fd = worker->compiler ? job_pidfd(worker->compiler) : -1, .events = POLLIN},
	};
	AUTO_CLOSE int file = memfd_create("order", MFD_CLOEXEC);
	struct memo request;
	int received;

	if (file < 0)
		return fail_errno(err, "make a file for the order");
	if (memo_send(worker->channel, (struct memo){MEMO_READY}, NULL, 0, file) < 0)
		return 0;
	if (poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) < 0)
		return fail_errno(err, "wait for the order");
	if (events[1].revents || events[2].revents) {
		error_set(err, ESRCH, "the warm sandbox has died");
		return blame(worker, FAULT_SANDBOX);
	}
	received = memo_receive_request(worker->channel, &request, err);
	if (received <= 0)
		return received;
	if (request.type != MEMO_RUN)
		return fail(err, "the front sent a request of type %u", request.type);
	return read_order(worker, file, request.order_size, err) < 0 ? -1 : 1;
}

static int put_files(const struct worker *worker, struct job *job, struct error *err)
{
	const struct order *order = &worker->order;
	/* Editors on Windows begin a file with a byte order mark, which javac refuses. */
	size_t skipped =
		job == worker->compiler ? utf8_bom_length(order->code.data, order->code.size) : 0;

	if (order->code.data &&
	    job_put_file(job, worker->plan->language->file, order->code.data + skipped,
			 order->code.size - skipped, false, err) < 0)
		return -1;
	FOR_EACH(file, &order->files)
		if (job_put_file(job, file->name, file->content.data, file->content.size,
				 file->executable, err) < 0)
			return -1;
	return 0;
}

static int run_step(struct worker *worker, struct job *job, struct job_result *result,
		    struct error *err)
{
	const struct order *order = &worker->order;
	const struct text code = {.data = (char *)order->code.data, .length = order->code.size};
	const struct job_run_options options = {
		.cancel = worker->channel,
		.signals = -1,
		.client = order->client,
		.name = order->id,
		.code = code.data ? &code : NULL,
		.log_code = worker->plan->config->audit_code,
	};

	if (job_run(job, &options, result, err) < 0)
		return blame(worker,
			     err->code == CONTAINER_UNLOGGED ? FAULT_AUDIT_LOG : FAULT_NONE);
	worker->ran = true;
	return 0;
}

/* Returns 1 once the program has its files, and 0 where they are more than it may have. */
static int hand_over_files(struct worker *worker, struct error *err)
{
	struct job *compiler = worker->compiler;

	if (job_inherit_work(worker->job, compiler, err) < 0) {
		dprintf(worker->compiler_output,
			"redoubt: the job cannot have the files that the compiler left: %s\n",
			text_printable(worker->runtime.arena, err->text));
		return 0;
	}
	if (!audit_log_works(worker, err))
		return blame(worker, FAULT_AUDIT_LOG);
	worker->compiler = NULL;
	return job_destroy(compiler, err) < 0 ? -1 : 1;
}

/* Returns 1 if the program is to run, and otherwise 0 with the job's result. */
static int compile(struct worker *worker, struct job_result *result, struct error *err)
{
	const struct job_result *compiled = &worker->compiled;
	int status;
	int runs = 0;

	if (job_tighten(worker->compiler, &worker->order.compile_limits, err) < 0 ||
	    put_files(worker, worker->compiler, err) < 0 ||
	    run_step(worker, worker->compiler, &worker->compiled, err) < 0)
		return -1;
	status = job_result_exit_status(compiled);
	if (!status && !compiled->cancelled)
		runs = hand_over_files(worker, err);
	*result = (struct job_result){VERDICT_COMPILE_ERROR, W_EXITCODE(status ?: 1, 0),
				      .usage.output_bytes.set = true};
	if (compiled->cancelled) {
		result->verdict = compiled->verdict;
		result->wait_status = compiled->wait_status;
		result->cancelled = true;
	}
	return runs;
}

static int run_job(struct worker *worker, struct job_result *result, struct error *err)
{
	const struct order *order = &worker->order;
	int runs;

	if (worker->job ? job_tighten(worker->job, &order->limits, err) < 0
			: build_sandbox(worker, err) < 0)
		return -1;
	if (order->input.size &&
	    (fd_write_all(worker->input, order->input.data, order->input.size) < 0 ||
	     lseek(worker->input, 0, SEEK_SET) < 0))
		return fail_errno(err, "write the job's input");
	if (worker->compiler)
		runs = compile(worker, result, err);
	else
		runs = put_files(worker, worker->job, err) < 0 ? -1 : 1;
	return runs > 0 ? run_step(worker, worker->job, result, err) : runs;
}

/* Sends the next chunk of the data, and returns how much that was, or -1. */
static ssize_t send_chunk(int channel, uint32_t part, const char *data, size_t size)
{
	size_t length = MIN(size, CHUNK_BYTES);

	for (int back = 0; back < 3 && length < size && (data[length] & 0xc0) == 0x80; back++)
		length--;
	if (memo_send(channel, (struct memo){MEMO_DATA, .part = part}, data, length, -1) < 0)
		return -1;
	return (ssize_t)length;
}

/* What is sent is freed, so that the output is not on the store's disk twice. */
static int send_stream(int channel, uint32_t part, int file, bool frees)
{
	char buffer[CHUNK_BYTES + 1];

	for (off_t offset = 0;;) {
		ssize_t size = pread(file, buffer, sizeof(buffer), offset);

		if (size > 0)
			size = send_chunk(channel, part, buffer, (size_t)size);
		if (size <= 0)
			return (int)size;
		offset += size;
		if (frees && offset % SPOOL_RELEASE_BYTES < size)
			fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset);
	}
}

static int send_file(struct worker *worker, uint32_t part, const char *name, size_t *room)
{
	AUTO_FREE struct arena arena = {0};
	struct text content = {.arena = &arena};
	struct text heading = {.arena = &arena};
	struct error err;

	text_add_bytes(&heading, name, strlen(name) + 1);
	if (job_get_file(worker->compiler ?: worker->job, name, *room, &content, &err) < 0) {
		text_add(&heading, err.text);
		content.length = 0;
	}
	*room -= content.length;
	if (memo_send(worker->channel, (struct memo){MEMO_FILE, .part = part}, heading.data,
		      heading.length, -1) < 0)
		return -1;
	for (size_t sent = 0; sent < content.length;) {
		ssize_t size = send_chunk(worker->channel, part, content.data + sent,
					  content.length - sent);

		if (size < 0)
			return -1;
		sent += (size_t)size;
	}
	return 0;
}

/* What a compiler that failed has printed is the job's stderr too: every client shows that. */
static int send_compilers_output(const struct worker *worker, const struct job_result *result)
{
	const struct memo heading = {MEMO_FILE, .part = PART_COMPILER};
	int channel = worker->channel;

	if (memo_send(channel, heading, "", 1, -1) < 0 ||
	    (result->verdict == VERDICT_COMPILE_ERROR &&
	     send_stream(channel, PART_STDERR, worker->compiler_output, false) < 0))
		return -1;
	return send_stream(channel, PART_COMPILER, worker->compiler_output, true);
}

/* Nothing is sent while the job runs, so a front that stops reading cannot delay its deadline. */
static int send_outcome(struct worker *worker, const struct job_result *result)
{
	struct json_writer members = {.text.arena = worker->runtime.arena, .depth = 1};
	const struct memo ending = {MEMO_RESULT, .verdict = result->verdict,
				    .cancelled = result->cancelled,
				    .alert = result->alert || worker->compiled.alert};
	bool compiled = order_compiles(&worker->order, worker->plan->language);
	size_t room = worker->plan->config->max_body;
	uint32_t part = PART_FIRST_FILE;

	if (send_stream(worker->channel, PART_STDOUT, worker->output, true) < 0 ||
	    send_stream(worker->channel, PART_STDERR, worker->errors, true) < 0 ||
	    (compiled && send_compilers_output(worker, result) < 0))
		return -1;
	FOR_EACH(name, &worker->order.returned)
		if (send_file(worker, part++, *name, &room) < 0)
			return -1;
	job_result_put_members(&members, result);
	if (compiled) {
		json_open_object(&members, "compile");
		job_result_put_members(&members, &worker->compiled);
		json_close_object(&members);
	}
	return memo_send(worker->channel, ending, members.text.data, members.text.length, -1);
}

static int serve(struct arena *arena, struct worker *worker, struct error *err)
{
	struct job_result result = {0};
	int ordered;

	if (set_up(arena, worker, err) < 0 ||
	    (!worker->plan->cold && build_sandbox(worker, err) < 0))
		return -1;
	ordered = await_order(worker, err);
	if (ordered <= 0)
		return ordered;
	if (run_job(worker, &result, err) < 0)
		return -1;
	return send_outcome(worker, &result) < 0 ? fail_errno(err, "send the job's result") : 0;
}

/* Destroying the sandbox writes the job's last line, which a full disk would lose. */
static void await_audit_log(const struct worker *worker)
{
	struct error ignored;

	while (worker->ran && !audit_log_works(worker, &ignored) &&
	       process_await_end(worker->plan->front, deadline_after(NS_PER_SECOND)) == 0)
		continue;
}

static bool destroy(struct job *job)
{
	struct error err;

	if (!job || job_destroy(job, &err) == 0)
		return true;
	log_warning("destroy a sandbox: %s", err.text);
	return false;
}

int worker_run(const struct worker_plan *plan, int channel)
{
	AUTO_FREE struct arena arena = {0};
	struct worker worker = {.plan = plan, .channel = channel};
	struct error err;
	bool destroyed;

	if (serve(&arena, &worker, &err) < 0)
		memo_send(channel, (struct memo){MEMO_FAILED, .fault = worker.fault}, err.text,
			  strlen(err.text), -1);

	/* The front hangs up once it has answered; until then the CPU is better spent on that. */
	poll_until(&(struct pollfd){.fd = channel}, 1, deadline_after(NS_PER_SECOND));
	await_audit_log(&worker);
	destroyed = destroy(worker.compiler);
	return destroy(worker.job) && destroyed ? 0 : 1;
}
