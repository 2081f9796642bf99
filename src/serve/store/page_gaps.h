/*
 * SQLite overwrites what it deletes, but not the copy that stays behind when it moves a row to
 * another page. Such copies lie in a page's unused gap, so that is cleared on its way to the file.
 */
#pragma once

#include <sqlite3.h>

#define PAGE_BYTES 4096

/* For the main file of a database with pages of that size, whose log is in WAL mode. */
void page_gaps_keep_clear(sqlite3_file *file);
