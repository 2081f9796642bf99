#include "serve/http/server.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "serve/http/http_library.h"

#define CONNECTION_BYTES (16 * KIB) /* the library's buffers, so headers may take half of it */
#define BLOCK_BYTES (4 * KIB)	    /* an answer within this is sent whole, with its length */
#define LEAST_BODY_MEMORY (8 * MIB)

/* When no connection is left, one that is idle or anonymous for this long makes way. */
#define CROWDED_PATIENCE NS_PER_SECOND

#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct connection {
	TAILQ_ENTRY(connection) link;
	struct MHD_Connection *handle;
	uint64_t waiting_since; /* for a request; 0 while one is served */
	uint64_t unowned_since; /* its start, or the end of its last request with an owner */
	struct http_exchange *exchange;
};

struct http {
	const struct service_config *config;
	struct http_handlers handlers;
	struct MHD_Daemon *daemon;
	TAILQ_HEAD(, connection) connections;
	size_t connection_count, exchange_count;
	size_t body_memory; /* reserved by all exchanges */
	bool must_run;
};

struct http_exchange {
	struct http *http;
	struct connection *connection;
	const char *method, *path;
	const void *owner;
	struct {
		bool kept;
		char *data;
		size_t size, capacity;
		int error;
	} body;
	bool parked;
	int64_t key;
	unsigned status;
	struct MHD_Response *response;
	struct {
		exchange_producer *produce; /* NULL after the last piece */
		char *data;
		size_t size, sent;
	} stream;
	max_align_t state[];
};

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

static void drop_body(struct http_exchange *exchange, int error)
{
	exchange->http->body_memory -= exchange->body.capacity;
	free(exchange->body.data);
	memset(&exchange->body, 0, sizeof(exchange->body));
	exchange->body.error = error;
}

static bool has_body_memory(const struct http_exchange *exchange, size_t more)
{
	const struct http *http = exchange->http;
	size_t budget = MAX(LEAST_BODY_MEMORY, 2 * http->config->max_body);
	const struct connection *other;
	size_t owned = more;

	if (http->body_memory + more <= budget / 2)
		return true;
	TAILQ_FOREACH(other, &http->connections, link)
	if (other->exchange && other->exchange->owner == exchange->owner)
		owned += other->exchange->body.capacity;
	return owned <= budget / 2 && http->body_memory + more <= budget;
}

static void reserve_body(struct http_exchange *exchange, uint64_t size)
{
	uint64_t most = exchange->http->config->max_body;
	size_t held = exchange->body.capacity;
	size_t capacity = MIN(MAX(size, 2 * held), most);

	if (size > most) {
		drop_body(exchange, EFBIG);
	} else if (size > held && !has_body_memory(exchange, capacity - held)) {
		drop_body(exchange, ENOBUFS);
	} else if (size > held) {
		exchange->body.data = checked(realloc(exchange->body.data, capacity));
		exchange->body.capacity = capacity;
		exchange->http->body_memory += capacity - held;
	}
}

static void take_body(struct http_exchange *exchange, const char *data, size_t size)
{
	if (exchange->body.kept)
		reserve_body(exchange, exchange->body.size + size);
	if (!exchange->body.kept)
		return;
	memcpy(exchange->body.data + exchange->body.size, data, size);
	exchange->body.size += size;
}

static enum MHD_Result serve(struct http_exchange *exchange)
{
	const struct http_handlers *handlers = &exchange->http->handlers;

	exchange->connection->waiting_since = 0;
	if (!exchange->response)
		handlers->serve(handlers->context, exchange, exchange->state);
	drop_body(exchange, 0);
	if (!exchange->parked)
		return mhd.MHD_queue_response(exchange->connection->handle, exchange->status,
					      exchange->response);
	mhd.MHD_suspend_connection(exchange->connection->handle);
	return MHD_YES;
}

static enum MHD_Result begin(struct http_exchange *exchange)
{
	const struct http_handlers *handlers = &exchange->http->handlers;
	const char *declared = exchange_header(exchange, "Content-Length");
	uint64_t size;

	handlers->begin(handlers->context, exchange, exchange->state);
	if (exchange->body.kept && declared && parse_u64(declared, &size))
		reserve_body(exchange, size);

	/*
	 * An early answer closes the connection, and a client that is still sending would see only
	 * that. So a body that is refused is read all the same, unless the client waits to hear.
	 */
	if ((exchange->response || exchange->body.error) && exchange_header(exchange, "Expect"))
		return serve(exchange);
	return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
				  const char *method, const char *version, const char *data,
				  size_t *size, void **state)
{
	struct http_exchange *exchange = *state;
	struct http *http = context;

	(void)version;
	if (!exchange) {
		*state = exchange =
			checked(calloc(1, sizeof(*exchange) + http->handlers.state_size));
		exchange->http = http;
		exchange->method = method;
		exchange->path = path;
		exchange->connection =
			mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				->socket_context;
		exchange->connection->exchange = exchange;
		http->exchange_count++;
		return begin(exchange);
	}
	if (!*size)
		return serve(exchange);
	take_body(exchange, data, *size);
	*size = 0;
	return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
			 enum MHD_RequestTerminationCode code)
{
	struct http_exchange *exchange = *state;
	struct http *http = context;

	(void)handle;
	(void)code;
	if (!exchange)
		return;
	exchange->connection->exchange = NULL;
	exchange->connection->waiting_since = clock_now();
	if (exchange->owner)
		exchange->connection->unowned_since = clock_now();
	http->exchange_count--;
	drop_body(exchange, 0);
	if (exchange->response)
		mhd.MHD_destroy_response(exchange->response);
	free(exchange->stream.data);
	free(exchange);
	*state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *handle, void **state,
			  enum MHD_ConnectionNotificationCode code)
{
	struct connection *connection = *state;
	struct http *http = context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*state = connection = checked(malloc(sizeof(*connection)));
		*connection = (struct connection){.handle = handle,
						  .waiting_since = clock_now(),
						  .unowned_since = clock_now()};
		TAILQ_INSERT_TAIL(&http->connections, connection, link);
		http->connection_count++;
	} else {
		TAILQ_REMOVE(&http->connections, connection, link);
		http->connection_count--;
		free(connection);
	}
}

/* Most of these are about one client's mistakes, which must not be able to fill the log. */
__attribute__((format(printf, 2, 0))) static void on_log(void *context, const char *format,
							 va_list args)
{
	const struct http *http = context;
	char line[512];

	(void)vsnprintf(line, sizeof(line), format, args);
	log_message(http->daemon ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "http: %.*s",
		    (int)strcspn(line, "\n"), line);
}

struct http *http_start(struct arena *arena, const struct service_config *config, int listener,
			const char *certificate, const char *key,
			const struct http_handlers *handlers, struct error *err)
{
	struct http *http = arena_new(arena, struct http);
	unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
	const struct MHD_OptionItem options[] = {
		{MHD_OPTION_LISTEN_SOCKET, listener},
		{MHD_OPTION_CONNECTION_LIMIT, config->connections},
		{MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
		{MHD_OPTION_CONNECTION_TIMEOUT,
		 (intptr_t)howmany(config->request_timeout_ns, NS_PER_SECOND)},
		{MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1},
		{MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, http},
		{MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
		{certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)certificate},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_VERSIONS},
		{MHD_OPTION_END},
	};

	*http = (struct http){.config = config, .handlers = *handlers};
	TAILQ_INIT(&http->connections);
	http->daemon = mhd.MHD_start_daemon(flags | (certificate ? MHD_USE_TLS : 0), 0, NULL, NULL,
					    on_request, http, MHD_OPTION_EXTERNAL_LOGGER, on_log,
					    http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	if (http->daemon)
		return http;
	error_set(err, EINVAL, "cannot serve HTTP%s",
		  certificate ? "S: --tls-cert and --tls-key must be a matching pair, in PEM" : "");
	return NULL;
}

int http_descriptor(const struct http *http)
{
	return mhd.MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t http_deadline(const struct http *http)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	if (http->must_run)
		return 0;
	if (mhd.MHD_get_timeout(http->daemon, &milliseconds) != MHD_YES)
		return NO_DEADLINE;
	return milliseconds ? deadline_after(milliseconds * NS_PER_MS) : 0;
}

void http_run(struct http *http)
{
	size_t before = http->connection_count;

	http->must_run = false;
	mhd.MHD_run(http->daemon);
	/* At its limit the library stops watching the listener, until the run after a close. */
	http->must_run |= http->connection_count < before;
}

/* The library's own timeout starts again with every byte, so a client that drips would pass it. */
static bool has_overstayed(const struct http *http, const struct connection *connection,
			   uint64_t now)
{
	const struct http_exchange *exchange = connection->exchange;
	bool crowded = http->connection_count >= http->config->connections;
	bool welcome = exchange && exchange->body.kept;
	uint64_t patience =
		crowded && !welcome ? CROWDED_PATIENCE : http->config->request_timeout_ns;

	if (crowded && !(exchange && exchange->owner))
		return now - connection->unowned_since >= CROWDED_PATIENCE;
	return connection->waiting_since && now - connection->waiting_since >= patience;
}

void http_tick(struct http *http)
{
	const struct connection *connection;
	uint64_t now = clock_now();

	TAILQ_FOREACH(connection, &http->connections, link)
	{
		if (has_overstayed(http, connection, now))
			shutdown(mhd.MHD_get_connection_info(connection->handle,
							     MHD_CONNECTION_INFO_CONNECTION_FD)
					 ->connect_fd,
				 SHUT_RDWR);
	}
}

size_t http_count_connections(const struct http *http)
{
	return http->connection_count;
}

size_t http_count_exchanges(const struct http *http)
{
	return http->exchange_count;
}

void http_wake(struct http *http, int64_t key)
{
	const struct connection *connection;

	TAILQ_FOREACH(connection, &http->connections, link)
	{
		struct http_exchange *exchange = connection->exchange;

		if (!exchange || !exchange->parked ||
		    (key != exchange->key && key != HTTP_WAKE_ALL))
			continue;
		exchange->parked = false;
		http->must_run = true;
		mhd.MHD_resume_connection(connection->handle);
	}
}

void exchange_park(struct http_exchange *exchange, int64_t key)
{
	exchange->parked = true;
	exchange->key = key;
}

const char *exchange_method(const struct http_exchange *exchange)
{
	return exchange->method;
}

const char *exchange_path(const struct http_exchange *exchange)
{
	return exchange->path;
}

const struct sockaddr *exchange_address(const struct http_exchange *exchange)
{
	return mhd
		.MHD_get_connection_info(exchange->connection->handle,
					 MHD_CONNECTION_INFO_CLIENT_ADDRESS)
		->client_addr;
}

const char *exchange_header(const struct http_exchange *exchange, const char *name)
{
	return mhd.MHD_lookup_connection_value(exchange->connection->handle, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const struct http_exchange *exchange, const char *name)
{
	const char *value = NULL;

	if (mhd.MHD_lookup_connection_value_n(exchange->connection->handle, MHD_GET_ARGUMENT_KIND,
					      name, strlen(name), &value, NULL) != MHD_YES)
		return NULL;
	return value ? value : "";
}

bool exchange_claim(struct http_exchange *exchange, const void *owner)
{
	const struct http *http = exchange->http;
	size_t share = http->config->connections - http->config->connections / 4;
	const struct connection *other;
	size_t owned = 0;

	exchange->owner = owner;
	if (http->exchange_count <= share)
		return true;
	TAILQ_FOREACH(other, &http->connections, link)
	owned += other->exchange && other->exchange->owner == owner;
	return owned <= share;
}

void exchange_keep_body(struct http_exchange *exchange)
{
	exchange->body.kept = true;
}

const char *exchange_body(const struct http_exchange *exchange, size_t *size)
{
	errno = exchange->body.error;
	*size = exchange->body.size;
	return errno ? NULL : exchange->body.data ?: "";
}

static void respond(struct http_exchange *exchange, unsigned status, const char *type,
		    struct MHD_Response *response)
{
	exchange->status = status;
	exchange->response = checked(response);
	if (type)
		exchange_add_header(exchange, "Content-Type", type);
	exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
	exchange_add_header(exchange, "Cache-Control", "no-store");
}

void exchange_answer(struct http_exchange *exchange, unsigned status, const char *type,
		     const struct text *body)
{
	respond(exchange, status, type,
		mhd.MHD_create_response_from_buffer(body->length, (void *)text_string(body),
						    MHD_RESPMEM_MUST_COPY));
}

/* Replaces what was sent with the next block's worth of pieces. */
static bool produce_block(struct http_exchange *exchange)
{
	AUTO_FREE struct arena arena = {0};
	struct text block = {.arena = &arena};
	int more = 1;

	while (more > 0 && block.length < BLOCK_BYTES)
		more = exchange->stream.produce(exchange->state, &block);
	if (more <= 0)
		exchange->stream.produce = NULL;
	free(exchange->stream.data);
	exchange->stream.data = checked(malloc(block.length + 1));
	memcpy(exchange->stream.data, text_string(&block), block.length);
	exchange->stream.size = block.length;
	exchange->stream.sent = 0;
	return more >= 0;
}

static ssize_t on_read(void *context, uint64_t position, char *buffer, size_t room)
{
	struct http_exchange *exchange = context;
	size_t size;

	(void)position;
	while (exchange->stream.sent == exchange->stream.size) {
		if (!exchange->stream.produce)
			return MHD_CONTENT_READER_END_OF_STREAM;
		if (!produce_block(exchange))
			return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	size = MIN(room, exchange->stream.size - exchange->stream.sent);
	memcpy(buffer, exchange->stream.data + exchange->stream.sent, size);
	exchange->stream.sent += size;
	return (ssize_t)size;
}

bool exchange_stream(struct http_exchange *exchange, unsigned status, const char *type,
		     exchange_producer *produce)
{
	exchange->stream.produce = produce;
	if (!produce_block(exchange))
		return false;
	respond(exchange, status, type,
		exchange->stream.produce
			? mhd.MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
								on_read, exchange, NULL)
			: mhd.MHD_create_response_from_buffer(exchange->stream.size,
							      exchange->stream.data,
							      MHD_RESPMEM_PERSISTENT));
	return true;
}

void exchange_add_header(struct http_exchange *exchange, const char *name, const char *value)
{
	if (mhd.MHD_add_response_header(exchange->response, name, value) != MHD_YES)
		out_of_memory();
}
