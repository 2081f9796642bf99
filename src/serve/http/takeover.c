#include "serve/http/takeover.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "serve/http/exchange_state.h"

int takeover_begin(struct dialogue *dialogue, struct takeover *takeover, struct error *err)
{
	struct http_exchange *exchange = dialogue->exchange;
	struct MHD_Connection *handle;

	if (!exchange || exchange->suspension != SUSPENDED_PARKED)
		return fail_code(err, ECANCELED, "the client has gone");
	handle = exchange->connection->handle;
	exchange->suspension = SUSPENDED_TAKEN;
	*takeover = (struct takeover){
		exchange,
		mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
	if (exchange->http->config->tls_cert)
		takeover->session =
			mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)
				->tls_session;
	/* A UNIX socket has neither option. */
	(void)setsockopt(takeover->socket, IPPROTO_TCP, TCP_CORK, &(int){0}, sizeof(int));
	(void)setsockopt(takeover->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	return 0;
}

static ssize_t as_system_call(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED ? EAGAIN : ECONNRESET;
	return -1;
}

ssize_t takeover_receive(struct takeover *takeover, void *buffer, size_t room)
{
	return takeover->session
		       ? as_system_call(tls.gnutls_record_recv(takeover->session, buffer, room))
		       : recv(takeover->socket, buffer, room, 0);
}

ssize_t takeover_send(struct takeover *takeover, const void *data, size_t size)
{
	return takeover->session
		       ? as_system_call(tls.gnutls_record_send(takeover->session, data, size))
		       : send(takeover->socket, data, size, MSG_NOSIGNAL);
}

void takeover_end(struct takeover *takeover)
{
	takeover->exchange->abandoned = true;
	takeover->exchange->suspension = SUSPENDED_PARKED;
}
