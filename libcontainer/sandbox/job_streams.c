#include "sandbox/job_streams.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"

enum { BUFFER_BYTES = 32768 };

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

static ssize_t read_outside(struct stream *stream)
{
	if (!stream->access)
		choose_access(stream, O_RDONLY);
	if (stream->access == ACCESS_SOCKET)
		return recv(stream->outside, stream->buffer, BUFFER_BYTES, MSG_DONTWAIT);
	return read(stream->reopened < 0 ? stream->outside : stream->reopened, stream->buffer,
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

static int open_pipe(struct arena *arena, struct streams *streams, int index, struct error *err)
{
	struct stream *stream = &streams->of[index];
	bool is_input = index == STREAM_INPUT;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "make a pipe for %s", stream_names[index]);
	stream->pipe = ends[is_input];
	streams->for_job[index] = ends[!is_input];
	stream->buffer = arena_array(arena, BUFFER_BYTES, 1);
	if (fcntl(stream->pipe, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "make a pipe for %s", stream_names[index]);
	return 0;
}

int streams_open(struct arena *arena, const int outside[STREAM_COUNT], struct streams *streams,
		 struct error *err)
{
	struct stat output;
	struct stat errors;

	for (int i = 0; i < STREAM_COUNT; i++) {
		streams->for_job[i] = -1;
		streams->of[i] = (struct stream){.pipe = -1, .outside = outside[i], .reopened = -1};
	}
	if (fstat(outside[STREAM_OUTPUT], &output) < 0 ||
	    fstat(outside[STREAM_ERRORS], &errors) < 0)
		return fail_errno(err, "stat stdout and stderr");
	if (open_pipe(arena, streams, STREAM_INPUT, err) < 0 ||
	    open_pipe(arena, streams, STREAM_OUTPUT, err) < 0)
		return -1;
	if (outside[STREAM_INPUT] < 0)
		fd_close(&streams->of[STREAM_INPUT].pipe);
	if (output.st_dev != errors.st_dev || output.st_ino != errors.st_ino)
		return open_pipe(arena, streams, STREAM_ERRORS, err);
	streams->for_job[STREAM_ERRORS] =
		fcntl(streams->for_job[STREAM_OUTPUT], F_DUPFD_CLOEXEC, 0);
	return streams->for_job[STREAM_ERRORS] < 0 ? fail_errno(err, "make a pipe for stderr") : 0;
}

void streams_release_ends(struct streams *streams)
{
	for (int i = 0; i < STREAM_COUNT; i++)
		fd_close(&streams->for_job[i]);
}

static bool holds_data(const struct stream *stream)
{
	return stream->start < stream->end;
}

void streams_want(const struct streams *streams, struct pollfd wanted[STREAM_COUNT])
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		const struct stream *stream = &streams->of[i];
		bool writing = holds_data(stream);
		bool on_pipe = writing == (i == STREAM_INPUT);

		wanted[i] = (struct pollfd){
			.fd = on_pipe || stream->pipe < 0 ? stream->pipe : stream->outside,
			.events = writing ? POLLOUT : POLLIN,
		};
	}
}

/* Input that cannot be read, such as a terminal's in the background, has ended. */
static void fill(struct stream *stream, int from)
{
	ssize_t got =
		TEMP_FAILURE_RETRY(from == stream->pipe ? read(from, stream->buffer, BUFFER_BYTES)
							: read_outside(stream));

	stream->start = 0;
	stream->end = got > 0 ? (size_t)got : 0;
	if (got == 0 || (got < 0 && errno != EAGAIN))
		fd_close(&stream->pipe);
}

static void count_output(struct streams *streams, struct stream *stream)
{
	uint64_t room = streams->output_limit - streams->output_bytes;

	if (stream->end > room) {
		stream->end = (size_t)room;
		streams->overflowed = true;
	}
	streams->output_bytes += stream->end;
}

static int flush(struct stream *stream, int to)
{
	size_t size = stream->end - stream->start;
	const char *data = stream->buffer + stream->start;
	ssize_t written = TEMP_FAILURE_RETRY(
		to == stream->pipe ? write(to, data, size) : write_outside(stream, data, size));

	if (written >= 0)
		stream->start += (size_t)written;
	else if (errno == EPIPE || errno == ECONNRESET)
		fd_close(&stream->pipe);
	else if (errno != EAGAIN)
		return -1;
	return 0;
}

int streams_move(struct streams *streams, const struct pollfd ready[STREAM_COUNT],
		 struct error *err)
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		struct stream *stream = &streams->of[i];

		if (!ready[i].revents || stream->pipe < 0)
			continue;
		if (!holds_data(stream)) {
			fill(stream, ready[i].fd);
			if (i != STREAM_INPUT)
				count_output(streams, stream);
		} else if (flush(stream, ready[i].fd) < 0) {
			return fail_errno(err, "pass on the job's %s", stream_names[i]);
		}
	}
	return 0;
}

bool streams_have_leftovers(struct streams *streams)
{
	fd_close(&streams->of[STREAM_INPUT].pipe);
	for (int i = STREAM_OUTPUT; i < STREAM_COUNT; i++) {
		struct stream *stream = &streams->of[i];

		if (stream->pipe < 0 || holds_data(stream))
			continue;
		fill(stream, stream->pipe);
		count_output(streams, stream);
		if (!holds_data(stream))
			fd_close(&stream->pipe);
	}
	return streams->of[STREAM_OUTPUT].pipe >= 0 || streams->of[STREAM_ERRORS].pipe >= 0;
}

void streams_close(struct streams *streams)
{
	streams_release_ends(streams);
	for (int i = 0; i < STREAM_COUNT; i++) {
		fd_close(&streams->of[i].pipe);
		fd_close(&streams->of[i].reopened);
	}
}
