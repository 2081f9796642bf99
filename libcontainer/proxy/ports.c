#include "proxy/ports.h"

#include "base/fd.h"
#include "base/number.h"
#include "proxy/environment.h"
#include "proxy/tcp.h"

#define WAITING_CONNECTIONS 256

static bool parse_port(const char *text, uint16_t *port)
{
	uint32_t number;

	if (!parse_u32(text, &number) || number > UINT16_MAX)
		return false;
	*port = (uint16_t)number;
	return true;
}

int ports_add(struct arena *arena, struct published_ports *ports, const char *text,
	      struct error *err)
{
	struct published_port added = {.listener = -1};
	char *second = arena_strdup(arena, text);
	const char *first = strsep(&second, ":");

	if (!parse_port(first, &added.host_port) ||
	    !parse_port(second ? second : first, &added.port) || !added.port)
		return fail(err,
			    "invalid port \"%.100s\": expected [HOSTPORT:]PORT, such as 8000 or "
			    "8080:80, where a HOSTPORT of 0 is any that is free",
			    text);
	if (added.port == PROXY_PORT)
		return fail(err, "port %d cannot be published: it is the proxy's", PROXY_PORT);
	FOR_EACH(known, ports)
		if (added.host_port && known->host_port == added.host_port)
			return known->port == added.port
				       ? 0
				       : fail(err, "the host's port %u is given twice",
					      added.host_port);
	if (ports->count == PUBLISHED_PORTS_MAX)
		return fail_code(err, E2BIG, "at most %d ports can be published",
				 PUBLISHED_PORTS_MAX);
	*list_add(arena, ports) = added;
	return 0;
}

int ports_listen(struct published_ports *ports, struct error *err)
{
	FOR_EACH(port, ports) {
		if (port->listener < 0)
			port->listener = tcp_listen(&port->host_port, WAITING_CONNECTIONS);
		if (port->listener < 0)
			return fail_errno(err, "publish port %u on 127.0.0.1:%u", port->port,
					  port->host_port);
	}
	return 0;
}

void ports_close(struct published_ports *ports)
{
	FOR_EACH(port, ports)
		fd_close(&port->listener);
}

static int decode_port(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	struct published_ports one = {0};
	const char *text = "";

	if (json_decode(arena, value, &json_string, &text, err) < 0)
		return -1;
	if (ports_add(arena, &one, text, err) < 0) {
		json_locate_error(value, err);
		return -1;
	}
	*(struct published_port *)out = one.items[0];
	return 0;
}

static void encode_port(struct json_writer *out, const char *key, const void *in)
{
	const struct published_port *port = in;

	json_put_string(out, key,
			arena_printf(out->text.arena, "%u:%u", port->host_port, port->port));
}

static const struct json_type port_type =
	JSON_CUSTOM(struct published_port, decode_port, encode_port);

const struct json_type published_ports_type = JSON_LIST(port_type);
