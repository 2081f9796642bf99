#include "serve/store/sqlite_library.h"

struct sqlite_functions sqlite;

int sqlite_library_load(struct error *err)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_bind_blob),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_bind_int64),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_bind_text),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_changes),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_close),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_column_blob),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_column_bytes),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_column_int64),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_column_text),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_create_function),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_errmsg),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_exec),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_file_control),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_finalize),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_open_v2),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_prepare_v3),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_reset),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_result_int),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_step),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_user_data),
		LIBRARY_SYMBOL_SHARED(sqlite, sqlite3_value_int64),
		{0},
	};

	return library_load("libsqlite3.so.0", symbols, err);
}
