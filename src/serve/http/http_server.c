#include "serve/http/http_server.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "serve/common/fair_share.h"
#include "serve/http/bodies.h"
#include "serve/http/exchange_state.h"

#define CONNECTION_BYTES (16 * KIB) /* the library's buffers, so headers may take half of it */

/* When no connection is left, one that is idle or anonymous for this long makes way. */
#define CROWDED_PATIENCE NS_PER_SECOND

#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

/* The least time for which an answer is delayed, and a parked client's hang-up goes unheeded. */
#define PAUSE NS_PER_SECOND

static void disown(struct http_exchange *exchange)
{
	if (!exchange->owner)
		return;
	exchange->connection->unowned_since = clock_now();
	exchange->http->owned_count--;
	exchange->owner = NULL;
}

static enum MHD_Result serve(struct http_exchange *exchange)
{
	const struct http_handlers *handlers = &exchange->http->handlers;

	exchange->connection->waiting_since = 0;
	if (exchange->abandoned)
		return MHD_NO;
	if (exchange->delayed)
		return exchange_suspend(exchange, SUSPENDED_DELAYED);
	if (exchange->dialogue)
		return dialogue_serve(exchange);
	if (!exchange->response)
		handlers->serve(handlers->context, exchange, exchange->state);
	body_drop(exchange);
	if (!exchange->response)
		return exchange_suspend(exchange, SUSPENDED_PARKED);
	return mhd.MHD_queue_response(exchange->connection->handle, exchange->status,
				      exchange->response);
}

static enum MHD_Result begin(struct http_exchange *exchange)
{
	const struct http_handlers *handlers = &exchange->http->handlers;

	handlers->begin(handlers->context, exchange, exchange->state);

	/*
	 * An early answer closes the connection, and a client that is still sending would see only
	 * that. So a body that is refused is read all the same, unless the client waits to hear.
	 */
	if ((exchange->response || exchange->body.too_large) && !exchange->delayed &&
	    exchange_header(exchange, "Expect"))
		return serve(exchange);
	return MHD_YES;
}

static enum MHD_Result take_piece(struct http_exchange *exchange, const char *data, size_t *size)
{
	enum suspension why = NOT_SUSPENDED;

	if (exchange->abandoned)
		return MHD_NO;
	if (exchange->dialogue)
		why = dialogue_take_piece(exchange, data, *size);
	else if (!body_take(exchange, data, *size))
		why = SUSPENDED_FOR_MEMORY;
	if (why != NOT_SUSPENDED)
		return exchange_suspend(exchange, why);
	*size = 0;
	return MHD_YES;
}

static struct connection *connection_of(struct MHD_Connection *handle)
{
	return mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

static void *on_target(void *context, const char *target, struct MHD_Connection *handle)
{
	struct connection *connection = connection_of(handle);

	(void)context;
	free(connection->target);
	connection->target = allocated(strdup(target ?: ""));
	return NULL;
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
			allocated(calloc(1, sizeof(*exchange) + http->handlers.state_size));
		exchange->http = http;
		exchange->method = method;
		exchange->path = path;
		exchange->connection = connection_of(handle);
		exchange->connection->exchange = exchange;
		http->exchange_count++;
		return begin(exchange);
	}
	return *size ? take_piece(exchange, data, size) : serve(exchange);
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
	if (exchange->dialogue)
		dialogue_end(exchange);
	else
		http->handlers.end(http->handlers.context, exchange->state, exchange->abandoned);
	disown(exchange);
	http->exchange_count--;
	body_drop(exchange);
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
		*state = connection = allocated(malloc(sizeof(*connection)));
		*connection = (struct connection){.handle = handle,
						  .waiting_since = clock_now(),
						  .unowned_since = clock_now()};
		TAILQ_INSERT_TAIL(&http->connections, connection, link);
		http->connection_count++;
	} else {
		TAILQ_REMOVE(&http->connections, connection, link);
		http->connection_count--;
		free(connection->target);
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
		{MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_target},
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
	struct http_exchange *next;

	http->must_run = false;
	mhd.MHD_run(http->daemon);
	/* At its limit the library stops watching the listener, until the run after a close. */
	http->must_run |= http->connection_count < before;
	while ((next = body_next_turn(http))) {
		/* The time that it has waited is not the client's fault. */
		next->connection->waiting_since = clock_now();
		exchange_resume(next);
	}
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

static int socket_of(const struct connection *connection)
{
	return mhd.MHD_get_connection_info(connection->handle, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

/* Closes the exchanges that were parked before then, and whose clients have hung up. */
static void close_abandoned(struct http *http, uint64_t before)
{
	FOR_EACH_CONNECTION(connection, http)
	{
		struct http_exchange *exchange = connection->exchange;
		struct pollfd hang_up = {.events = POLLRDHUP};

		if (!exchange || exchange->suspension != SUSPENDED_PARKED ||
		    exchange->suspended_at > before)
			continue;
		hang_up.fd = socket_of(connection);
		if (poll(&hang_up, 1, 0) <= 0)
			continue;
		exchange->abandoned = true;
		disown(exchange);
		exchange_resume(exchange);
	}
}

/*
 * The library misses a hang-up that comes together with the last bytes, until its own timeout.
 * An upload holds a process meanwhile. Closing our half loses no byte, and has it look again.
 */
static void recheck_upload(const struct connection *connection)
{
	struct pollfd hang_up = {socket_of(connection), POLLRDHUP};

	if (poll(&hang_up, 1, 0) > 0)
		shutdown(hang_up.fd, SHUT_RD);
}

/* A client that only closes its sending half looks like one that has gone, hence the pause. */
void http_tick(struct http *http)
{
	uint64_t now;

	close_abandoned(http, clock_now() - PAUSE);
	now = clock_now();
	FOR_EACH_CONNECTION(connection, http)
	{
		struct http_exchange *exchange = connection->exchange;

		if (has_overstayed(http, connection, now))
			shutdown(socket_of(connection), SHUT_RDWR);
		else if (exchange && exchange->dialogue && !exchange->response)
			recheck_upload(connection);
		if (exchange && exchange->suspension == SUSPENDED_DELAYED &&
		    now - exchange->suspended_at >= PAUSE) {
			exchange->delayed = false;
			exchange_resume(exchange);
		}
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
	FOR_EACH_CONNECTION(connection, http)
	{
		struct http_exchange *exchange = connection->exchange;

		if (exchange && !exchange->dialogue && exchange->suspension == SUSPENDED_PARKED &&
		    (key == exchange->key || key == HTTP_WAKE_ALL))
			exchange_resume(exchange);
	}
}

void exchange_park(struct http_exchange *exchange, int64_t key)
{
	exchange->key = key;
}

void exchange_delay(struct http_exchange *exchange)
{
	exchange->delayed = true;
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

/* One connection is always left for those who have no token, such as a health check. */
static bool has_share(const struct http *http, const void *owner)
{
	size_t places = http->config->connections;
	size_t own = 0;

	if (http->owned_count < places / 2)
		return true;
	FOR_EACH_CONNECTION(connection, http)
	own += connection->exchange && connection->exchange->owner == owner;
	return http->owned_count + 1 < MAX(places, 2) &&
	       fair_share_allows(own, http->owned_count, places);
}

bool exchange_claim(struct http_exchange *exchange, const void *owner)
{
	struct http *http = exchange->http;

	if (!has_share(http, owner))
		close_abandoned(http, NO_DEADLINE);
	if (!has_share(http, owner))
		return false;
	exchange->owner = owner;
	http->owned_count++;
	return true;
}
