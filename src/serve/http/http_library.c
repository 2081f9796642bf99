#include "serve/http/http_library.h"

struct mhd_functions mhd;

int http_library_load(struct error *err)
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
		LIBRARY_SYMBOL_SHARED(mhd, MHD_start_daemon),
		LIBRARY_SYMBOL_SHARED(mhd, MHD_suspend_connection),
		{0},
	};

	return library_load("libmicrohttpd.so.12", symbols, err);
}
