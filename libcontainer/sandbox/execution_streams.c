#include "sandbox/execution_streams.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/number.h"

enum { BUFFER_BYTES = 32768, LARGEST_PIPE = 1 << 20, LONGEST_STALL_SECONDS = 5 };

static const char *const stream_names[STREAM_COUNT] = {"stdin", "stdout", "stderr"};

/*
 * Whoever shares the caller's descriptor can take the data or the room that poll() promised, and
 * O_NONBLOCK would reach them all. So a pipe or a terminal is opened anew, where we may. That waits
 * for the first use, which most streams never see.
 */
static void choose_access(struct stream *stream, int mode)
{
	AUTO_FREE struct arena arena = {0};
	struct stat status = {0};

	fstat(stream->outside, &status);
	stream->access = S_ISREG(status.st_mode)    ? ACCESS_FILE
			 : S_ISSOCK(status.st_mode) ? ACCESS_SOCKET
						    : ACCESS_SHARED;
	if (S_ISFIFO(status.st_mode) ||
	    (S_ISCHR(status.st_mode) && isatty(stream->outside) && !ptsname(stream->outside)))
		stream->reopened = open(arena_printf(&arena, "/proc/self/fd/%d", stream->outside),
					mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static ssize_t read_outside(struct stream *stream, char *buffer)
{
	if (!stream->access)
		choose_access(stream, O_RDONLY);
	if (stream->access == ACCESS_SOCKET)
		return recv(stream->outside, buffer, BUFFER_BYTES, MSG_DONTWAIT);
	return read(stream->reopened < 0 ? stream->outside : stream->reopened, buffer,
		    BUFFER_BYTES);
}

static ssize_t write_outside(struct stream *stream, const char *data, size_t size)
{
	if (!stream->access)
		choose_access(stream, O_WRONLY);
	if (stream->access == ACCESS_SOCKET)
		return send(stream->outside, data, size, MSG_DONTWAIT);
	if (stream->reopened >= 0)
		return write(stream->reopened, data, size);

	/* A pipe that polls as writable takes that much. */
	return write(stream->outside, data,
		     stream->access == ACCESS_SHARED ? MIN(size, PIPE_BUF) : size);
}

static int open_pipe(struct streams *streams, int index, struct error *err)
{
	struct stream *stream = &streams->of[index];
	bool is_input = index == STREAM_INPUT;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "make a pipe for %s", stream_names[index]);
	stream->pipe = ends[is_input];
	streams->for_job[index] = ends[!is_input];
	if (fcntl(stream->pipe, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "make a pipe for %s", stream_names[index]);
	return 0;
}

/* The copy of an input file is the watcher's memory, which no cgroup of ours bounds. */
static uint64_t largest_copy(uint64_t memory_bytes)
{
	struct rlimit file_size = {0};

	getrlimit(RLIMIT_FSIZE, &file_size);
	return MIN(MIN(memory_bytes ?: GIB, GIB), file_size.rlim_cur);
}

/* A program may ask a file for its size, seek in it or map it, none of which a pipe allows. */
static int open_input(struct streams *streams, uint64_t memory_bytes, struct error *err)
{
	struct stream *input = &streams->of[STREAM_INPUT];
	struct stat status = {0};

	if (input->outside >= 0 && fstat(input->outside, &status) < 0)
		return fail_errno(err, "stat stdin");
	if (S_ISDIR(status.st_mode))
		return fail_code(err, EISDIR, "stdin is a directory");

	/* A memfd may be filled later. Any other file that looks empty may be the kernel's. */
	if (S_ISREG(status.st_mode) && (uint64_t)status.st_size <= largest_copy(memory_bytes) &&
	    (status.st_size || fcntl(input->outside, F_GET_SEALS) >= 0)) {
		streams->input_copy = memfd_create("stdin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
		streams->for_job[STREAM_INPUT] = fcntl(streams->input_copy, F_DUPFD_CLOEXEC, 0);
		return streams->for_job[STREAM_INPUT] < 0 ? fail_errno(err, "copy stdin") : 0;
	}
	if (open_pipe(streams, STREAM_INPUT, err) < 0)
		return -1;

	/* nohup gives a program a stdin that is open only for writing. */
	if (input->outside < 0 || (fcntl(input->outside, F_GETFL) & O_ACCMODE) == O_WRONLY)
		fd_close(&input->pipe);
	return 0;
}

void streams_init(struct arena *arena, const int outside[STREAM_COUNT], struct streams *streams)
{
	*streams = (struct streams){
		.for_job = {-1, -1, -1}, .left_open = {-1, -1, -1}, .input_copy = -1};
	for (int i = 0; i < STREAM_COUNT; i++)
		streams->of[i] = (struct stream){
			.pipe = -1, .outside = outside[i], .reopened = -1, .held.arena = arena};
}

int streams_use_terminal(struct streams *streams, int master, struct error *err)
{
	streams->is_terminal = true;
	for (int i = streams->of[STREAM_INPUT].outside < 0; i <= STREAM_OUTPUT; i++)
		if ((streams->of[i].pipe = fcntl(master, F_DUPFD_CLOEXEC, 0)) < 0)
			return fail_errno(err, "connect the terminal");
	return fd_set_nonblocking(master) < 0 ? fail_errno(err, "connect the terminal") : 0;
}

int streams_open(struct arena *arena, const int outside[STREAM_COUNT], uint64_t memory_bytes,
		 struct streams *streams, struct error *err)
{
	struct stat output;
	struct stat errors;

	streams_init(arena, outside, streams);
	if (fstat(outside[STREAM_OUTPUT], &output) < 0 ||
	    fstat(outside[STREAM_ERRORS], &errors) < 0)
		return fail_errno(err, "stat stdout and stderr");
	if (open_input(streams, memory_bytes, err) < 0 ||
	    open_pipe(streams, STREAM_OUTPUT, err) < 0)
		return -1;
	streams->share_a_pipe = output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
	if (!streams->share_a_pipe)
		return open_pipe(streams, STREAM_ERRORS, err);
	streams->for_job[STREAM_ERRORS] =
		fcntl(streams->for_job[STREAM_OUTPUT], F_DUPFD_CLOEXEC, 0);
	return streams->for_job[STREAM_ERRORS] < 0 ? fail_errno(err, "make a pipe for stderr") : 0;
}

void streams_release_ends(struct streams *streams)
{
	for (int i = 0; i < STREAM_COUNT; i++)
		fd_close(&streams->for_job[i]);
}

/* The job shares the copy's offset. It sees nothing of what lies before the caller's. */
static int copy_input(int from, int copy)
{
	struct stat status;
	ssize_t sent;

	if (fstat(from, &status) < 0)
		return -1;
	for (off_t left = status.st_size; left > 0; left -= sent) {
		sent = sendfile(copy, from, NULL, (size_t)left);
		if (sent < 0)
			return -1;
		if (sent == 0)
			break;
	}
	if (lseek(copy, 0, SEEK_SET) < 0)
		return -1;
	return fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL);
}

int streams_begin(struct streams *streams, uint64_t output_limit, struct error *err)
{
	streams->output_limit = output_limit;
	if (streams->input_copy >= 0 &&
	    copy_input(streams->of[STREAM_INPUT].outside, streams->input_copy) < 0)
		return fail_errno(err, "read stdin");

	/* A file never asks its writer to try again. The largest pipe that any user gets rarely
	 * does. */
	for (int i = STREAM_OUTPUT; i < STREAM_COUNT; i++) {
		struct stream *stream = &streams->of[i];

		if (stream->pipe >= 0 && lseek(stream->outside, 0, SEEK_CUR) >= 0)
			fcntl(stream->pipe, F_SETPIPE_SZ, LARGEST_PIPE);
	}
	return 0;
}

static bool holds_data(const struct stream *stream)
{
	return stream->written < stream->held.length;
}

bool streams_hold_output(const struct streams *streams)
{
	return holds_data(&streams->of[STREAM_OUTPUT]) || holds_data(&streams->of[STREAM_ERRORS]);
}

void streams_want(const struct streams *streams, struct pollfd wanted[STREAM_COUNT])
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		const struct stream *stream = &streams->of[i];
		bool writing = holds_data(stream);
		bool on_pipe = writing == (i == STREAM_INPUT);

		wanted[i] = (struct pollfd){
			.fd = on_pipe || (i == STREAM_INPUT && stream->pipe < 0) ? stream->pipe
										 : stream->outside,
			.events = writing ? POLLOUT : POLLIN,
		};
	}
}

static void note_failure(struct streams *streams, int index, int code, const char *why)
{
	struct stream *stream = &streams->of[index];

	if (!streams->failure.code)
		error_set(&streams->failure, code, "pass on the job's %s: %s", stream_names[index],
			  why);
	stream->has_failed = true;
	stream->written = stream->held.length;
}

static size_t count_output(struct streams *streams, size_t size)
{
	uint64_t room = streams->output_limit - streams->output_bytes;

	if (size > room) {
		size = (size_t)room;
		streams->overflowed = true;
	}
	streams->output_bytes += size;
	return size;
}

/* A terminal has no end to close. Ctrl-D ends a line that has begun, and then the input. */
static void end_stream(struct streams *streams, int index)
{
	struct stream *stream = &streams->of[index];

	if (streams->is_terminal && index == STREAM_INPUT)
		fd_write_all(stream->pipe, "\4\4", stream->in_mid_line ? 2 : 1);
	fd_close(&stream->pipe);
}

/*
 * Returns whether it read anything. EIO is a terminal's end: of the program's when it is closed,
 * and of the caller's when we are in the background.
 */
static bool fill(struct streams *streams, int index)
{
	struct stream *stream = &streams->of[index];
	bool is_input = index == STREAM_INPUT;
	char *buffer;
	ssize_t got;
	size_t kept;

	if (!holds_data(stream))
		stream->held.length = stream->written = 0;
	buffer = text_reserve(&stream->held, BUFFER_BYTES);
	got = TEMP_FAILURE_RETRY(is_input ? read_outside(stream, buffer)
					  : read(stream->pipe, buffer, BUFFER_BYTES));
	if (got < 0 && errno == EAGAIN)
		return false;
	if (got < 0 && !(errno == EIO && (!is_input || stream->access == ACCESS_SHARED)))
		note_failure(streams, index, errno, errno_text(errno));
	if (got <= 0) {
		end_stream(streams, index);
		return false;
	}
	kept = is_input ? (size_t)got : count_output(streams, (size_t)got);
	if (kept && !stream->has_failed) {
		stream->held.length += kept;
		stream->in_mid_line = buffer[kept - 1] != '\n';
	}
	return true;
}

static void drain(struct streams *streams, int index)
{
	struct stream *stream = &streams->of[index];
	size_t size = stream->held.length - stream->written;
	const char *data = stream->held.data + stream->written;
	ssize_t written =
		TEMP_FAILURE_RETRY(index == STREAM_INPUT ? write(stream->pipe, data, size)
							 : write_outside(stream, data, size));

	if (written >= 0) {
		stream->written += (size_t)written;
	} else if (errno == EPIPE || errno == ECONNRESET ||
		   (errno == EIO && index == STREAM_INPUT)) {
		stream->written = stream->held.length;
		fd_close(&stream->pipe);
	} else if (errno != EAGAIN) {
		note_failure(streams, index, errno, errno_text(errno));
	}
}

void streams_move(struct streams *streams, const struct pollfd ready[STREAM_COUNT])
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		if (!ready[i].revents)
			continue;
		if (holds_data(&streams->of[i]))
			drain(streams, i);
		else
			fill(streams, i);
	}
}

/* What the job did not read is left for the caller's next command, as without a sandbox. */
static void give_back_input(struct streams *streams)
{
	off_t offset = lseek(streams->input_copy, 0, SEEK_CUR);
	off_t end = lseek(streams->input_copy, 0, SEEK_END);

	if (offset >= 0 && offset < end)
		lseek(streams->of[STREAM_INPUT].outside, offset - end, SEEK_CUR);
}

/* A process in the background may go on writing, so this takes no more than a full pipe holds. */
static void take_rest(struct streams *streams, int index)
{
	struct stream *stream = &streams->of[index];
	const uint64_t before = streams->output_bytes;

	while (stream->pipe >= 0 && !streams->overflowed &&
	       streams->output_bytes - before <= LARGEST_PIPE && fill(streams, index))
		continue;
	if (streams->is_terminal)
		fd_close(&stream->pipe);
	streams->left_open[index] = fd_take(&stream->pipe);
}

void streams_end(struct streams *streams)
{
	struct pollfd ready[STREAM_COUNT];
	size_t before;

	if (streams->input_copy >= 0)
		give_back_input(streams);
	fd_close(&streams->of[STREAM_INPUT].pipe);
	for (int i = STREAM_OUTPUT; i < STREAM_COUNT; i++) {
		struct stream *stream = &streams->of[i];

		take_rest(streams, i);
		do {
			before = stream->written;
			streams_want(streams, ready);
			if (holds_data(stream) && poll(&ready[i], 1, 0) > 0)
				drain(streams, i);
		} while (stream->written != before);
	}
}

void streams_add_line(struct streams *streams, int index, const char *line)
{
	struct stream *stream =
		&streams->of[streams->share_a_pipe || streams->is_terminal ? STREAM_OUTPUT : index];

	if (!stream->has_failed)
		text_printf(&stream->held, "%s%s\n", stream->in_mid_line ? "\n" : "", line);
	stream->in_mid_line = false;
}

void streams_flush(struct streams *streams, uint64_t deadline, const int interruptions[2])
{
	struct pollfd events[] = {[STREAM_COUNT] = {interruptions[0], POLLIN},
				  {interruptions[1], POLLIN}};
	const struct stream *of = streams->of;

	while (streams_hold_output(streams)) {
		uint64_t stalled = deadline_after(LONGEST_STALL_SECONDS * NS_PER_SECOND);
		int ready;

		streams_want(streams, events);
		ready = poll_until(events, ARRAY_SIZE(events), MAX(deadline, stalled));
		if (ready > 0 && (events[STREAM_OUTPUT].revents || events[STREAM_ERRORS].revents)) {
			streams_move(streams, events);
			continue;
		}
		for (int i = STREAM_OUTPUT; i < STREAM_COUNT; i++)
			if (holds_data(&of[i]))
				note_failure(
					streams, i, ready ? EINTR : ETIMEDOUT,
					ready ? "interrupted, and the rest is lost"
					      : "its reader has stalled, and the rest is lost");
	}
}

void streams_close(struct streams *streams)
{
	streams_release_ends(streams);
	fd_close(&streams->input_copy);
	for (int i = 0; i < STREAM_COUNT; i++) {
		fd_close(&streams->of[i].pipe);
		fd_close(&streams->of[i].reopened);
		fd_close(&streams->left_open[i]);
	}
}
