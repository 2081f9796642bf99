#include "serve/http/http_library.h"

#define SONAME "libmicrohttpd.so.12"

struct mhd_functions mhd;
struct tls_functions tls;

int http_library_load(bool with_tls, struct error *err)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL_SHARED(mhd, MHD_add_response_header),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_create_response_from_buffer),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_create_response_from_callback),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_destroy_response),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_get_connection_info),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_get_connection_values_n),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_get_daemon_info),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_get_timeout),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_lookup_connection_value),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_lookup_connection_value_n),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_queue_response),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_resume_connection),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_run),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_set_connection_option),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_set_response_options),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_start_daemon),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_suspend_connection),
		{0},
	};
	static const struct library_symbol tls_symbols[] = {
		LIBRARY_SYMBOL_SHARED(tls, gnutls_record_recv),
		LIBRARY_SYMBOL_SHARED(tls, gnutls_record_send),
		{0},
	};

	if (library_load(SONAME, symbols, err) < 0)
		return -1;
	return with_tls ? library_load(SONAME, tls_symbols, err) : 0;
}
