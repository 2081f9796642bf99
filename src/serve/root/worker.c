#include "serve/root/worker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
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
	worker->output = open_spool_file(worker->plan->spool, err);
	worker->errors = worker->output < 0 ? -1 : open_spool_file(worker->plan->spool, err);
	return worker->errors < 0 ? -1 : 0;
}

/* Python holds back what is printed to a pipe or a file, and a job that is killed would lose it. */
static struct job *prepare(struct worker *worker, const struct order *order, struct error *err)
{
	const struct language *language = worker->plan->language;
	const struct job_description description = {
		.policy = &language->policy,
		.limits = order->limits,
		.rootfs = language->rootfs,
		.args = order->command.count ? order->command : language->command,
		.env = {(const char *[]){"PYTHONUNBUFFERED=1"}, 1},
		.input = worker->input,
		.output = worker->output,
		.errors = worker->errors,
	};

	return job_prepare(&worker->runtime, &description, err);
}

/* For a warm sandbox the order is still empty. A failure is the order's if none occurs without. */
static int build_sandbox(struct worker *worker, struct error *err)
{
	struct error same;

	worker->job = prepare(worker, &worker->order, err);
	if (worker->job)
		return 0;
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
	if (events[1].revents) {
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

static int stock_sandbox(struct worker *worker, struct error *err)
{
	const struct order *order = &worker->order;

	if (!worker->plan->cold && job_tighten(worker->job, &order->limits, err) < 0)
		return -1;
	if (order->code.data && job_put_file(worker->job, worker->plan->language->file,
					     order->code.data, order->code.size, false, err) < 0)
		return -1;
	FOR_EACH(file, &order->files)
		if (job_put_file(worker->job, file->name, file->content.data, file->content.size,
				 file->executable, err) < 0)
			return -1;
	if (order->input.size &&
	    (fd_write_all(worker->input, order->input.data, order->input.size) < 0 ||
	     lseek(worker->input, 0, SEEK_SET) < 0))
		return fail_errno(err, "write the job's input");
	return 0;
}

static int run_job(struct worker *worker, struct job_result *result, struct error *err)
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

	if ((!worker->job && build_sandbox(worker, err) < 0) || stock_sandbox(worker, err) < 0)
		return -1;
	if (job_run(worker->job, &options, result, err) < 0)
		return blame(worker,
			     err->code == CONTAINER_UNLOGGED ? FAULT_AUDIT_LOG : FAULT_NONE);
	worker->ran = true;
	return 0;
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
static int send_stream(int channel, uint32_t part, int file)
{
	char buffer[CHUNK_BYTES + 1];

	for (off_t offset = 0;;) {
		ssize_t size = pread(file, buffer, sizeof(buffer), offset);

		if (size > 0)
			size = send_chunk(channel, part, buffer, (size_t)size);
		if (size <= 0)
			return (int)size;
		offset += size;
		if (offset % SPOOL_RELEASE_BYTES < size)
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
	if (job_get_file(worker->job, name, *room, &content, &err) < 0) {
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

/* Nothing is sent while the job runs, so a front that stops reading cannot delay its deadline. */
static int send_outcome(struct worker *worker, const struct job_result *result)
{
	struct json_writer members = {.text.arena = worker->runtime.arena, .depth = 1};
	const struct memo ending = {MEMO_RESULT, .verdict = result->verdict,
				    .cancelled = result->cancelled, .alert = result->alert};
	size_t room = worker->plan->config->max_body;
	uint32_t part = PART_FIRST_FILE;

	if (send_stream(worker->channel, PART_STDOUT, worker->output) < 0 ||
	    send_stream(worker->channel, PART_STDERR, worker->errors) < 0)
		return -1;
	FOR_EACH(name, &worker->order.returned)
		if (send_file(worker, part++, *name, &room) < 0)
			return -1;
	job_result_put_members(&members, result);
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

int worker_run(const struct worker_plan *plan, int channel)
{
	AUTO_FREE struct arena arena = {0};
	struct worker worker = {.plan = plan, .channel = channel};
	struct error err;

	if (serve(&arena, &worker, &err) < 0)
		memo_send(channel, (struct memo){MEMO_FAILED, .fault = worker.fault}, err.text,
			  strlen(err.text), -1);

	/* The front hangs up once it has answered; until then the CPU is better spent on that. */
	poll_until(&(struct pollfd){.fd = channel}, 1, deadline_after(NS_PER_SECOND));
	await_audit_log(&worker);
	if (worker.job && job_destroy(worker.job, &err) < 0) {
		log_warning("destroy a sandbox: %s", err.text);
		return 1;
	}
	return 0;
}
