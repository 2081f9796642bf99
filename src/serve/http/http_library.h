/* libmicrohttpd, which only the front loads: see front_equip(). */
#pragma once

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <stdbool.h>

#include "base/library.h"

extern struct mhd_functions {
	LIBRARY_POINTER(MHD_add_response_header);
	LIBRARY_POINTER(MHD_create_response_from_buffer);
	LIBRARY_POINTER(MHD_create_response_from_callback);
	LIBRARY_POINTER(MHD_destroy_response);
	LIBRARY_POINTER(MHD_get_connection_info);
	LIBRARY_POINTER(MHD_get_connection_values_n);
	LIBRARY_POINTER(MHD_get_daemon_info);
	LIBRARY_POINTER(MHD_get_timeout);
	LIBRARY_POINTER(MHD_lookup_connection_value);
	LIBRARY_POINTER(MHD_lookup_connection_value_n);
	LIBRARY_POINTER(MHD_queue_response);
	LIBRARY_POINTER(MHD_resume_connection);
	LIBRARY_POINTER(MHD_run);
	LIBRARY_POINTER(MHD_set_connection_option);
	LIBRARY_POINTER(MHD_set_response_options);
	LIBRARY_POINTER(MHD_start_daemon);
	LIBRARY_POINTER(MHD_suspend_connection);
} mhd;

/* Of the library that it uses for TLS. */
extern struct tls_functions {
	LIBRARY_POINTER(gnutls_record_recv);
	LIBRARY_POINTER(gnutls_record_send);
} tls;

int http_library_load(bool with_tls, struct error *err);
