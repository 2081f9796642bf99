/* SQLite, which only the front loads: see front_equip(). */
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#include "base/library.h"

extern struct sqlite_functions {
	LIBRARY_POINTER(sqlite3_bind_blob);
	LIBRARY_POINTER(sqlite3_bind_int64);
	LIBRARY_POINTER(sqlite3_bind_text);
	LIBRARY_POINTER(sqlite3_changes);
	LIBRARY_POINTER(sqlite3_close);
	LIBRARY_POINTER(sqlite3_column_blob);
	LIBRARY_POINTER(sqlite3_column_bytes);
	LIBRARY_POINTER(sqlite3_column_int64);
	LIBRARY_POINTER(sqlite3_column_text);
	LIBRARY_POINTER(sqlite3_create_function);
	LIBRARY_POINTER(sqlite3_errmsg);
	LIBRARY_POINTER(sqlite3_exec);
	LIBRARY_POINTER(sqlite3_file_control);
	LIBRARY_POINTER(sqlite3_finalize);
	LIBRARY_POINTER(sqlite3_open_v2);
	LIBRARY_POINTER(sqlite3_prepare_v3);
	LIBRARY_POINTER(sqlite3_reset);
	LIBRARY_POINTER(sqlite3_result_int);
	LIBRARY_POINTER(sqlite3_step);
	LIBRARY_POINTER(sqlite3_user_data);
	LIBRARY_POINTER(sqlite3_value_int64);
} sqlite;

int sqlite_library_load(struct error *err);
