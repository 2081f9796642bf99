#include "serve/e2b/gunzip.h"

#include "base/library.h"

#define GZIP_ONLY (16 + MAX_WBITS)

static struct {
	LIBRARY_POINTER(inflate);
	LIBRARY_POINTER(inflateEnd);
	LIBRARY_POINTER(inflateInit2_);
	LIBRARY_POINTER(inflateReset);
} zlib;

int gunzip_library_load(struct error *err)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL_SHARED(zlib, inflate),
		LIBRARY_SYMBOL_SHARED(zlib, inflateEnd),
		LIBRARY_SYMBOL_SHARED(zlib, inflateInit2_),
		LIBRARY_SYMBOL_SHARED(zlib, inflateReset),
		{0},
	};

	return library_load("libz.so.1", symbols, err);
}

/* Returns 1 once there is input, and 0 at a good end. */
static int await_input(struct gunzip *gunzip, struct error *err)
{
	ssize_t got;

	if (gunzip->stream.avail_in)
		return 1;
	got = gunzip->packed.read(gunzip->packed.context, gunzip->buffer, sizeof(gunzip->buffer),
				  err);
	if (got <= 0)
		return got < 0		  ? -1
		       : gunzip->is_whole ? 0
					  : fail(err, "the gzip data is cut short");
	gunzip->stream.next_in = gunzip->buffer;
	gunzip->stream.avail_in = (uInt)got;
	return 1;
}

/* Output that zlib holds back comes before a member's last bytes, so input is then still to come.
 */
static ssize_t read_plain(void *context, void *buffer, size_t room, struct error *err)
{
	struct gunzip *gunzip = context;
	z_stream *stream = &gunzip->stream;

	stream->next_out = buffer;
	stream->avail_out = (uInt)room;
	while (stream->avail_out == room) {
		int more = await_input(gunzip, err);
		int code;

		if (more <= 0)
			return more;
		code = zlib.inflate(stream, Z_NO_FLUSH);
		if (code != Z_OK && code != Z_STREAM_END)
			return fail(err, "the body is not valid gzip: %s",
				    stream->msg ?: "no cause");
		gunzip->is_whole = code == Z_STREAM_END;
		if (gunzip->is_whole)
			zlib.inflateReset(stream);
	}
	return (ssize_t)(room - stream->avail_out);
}

struct source gunzip_open(struct gunzip *gunzip, struct source packed)
{
	if (zlib.inflateInit2_(&gunzip->stream, GZIP_ONLY, ZLIB_VERSION, sizeof(z_stream)) != Z_OK)
		out_of_memory();
	gunzip->packed = packed;
	return (struct source){read_plain, gunzip};
}

void gunzip_close(struct gunzip *gunzip)
{
	if (gunzip->packed.read)
		zlib.inflateEnd(&gunzip->stream);
}
