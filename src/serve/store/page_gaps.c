#include "serve/store/page_gaps.h"

#include <stdbool.h>
#include <string.h>

/* The layout is that of SQLite's file format. */
enum { INTERIOR_INDEX = 2, INTERIOR_TABLE = 5, LEAF_INDEX = 10, LEAF_TABLE = 13 };
enum { CELL_COUNT_AT = 3, CONTENT_START_AT = 5, LEAF_HEADER = 8, INTERIOR_HEADER = 12 };

/* Page 2 is a pointer map, and the next follows the pages that it has entries for. */
#define MAP_PERIOD (PAGE_BYTES / 5 + 1)

/*
 * Overflow and freelist pages begin with a page number. Its first byte is 0, and so no type of a
 * b-tree page, while the file has fewer pages than this. In a larger one nothing is cleared.
 */
#define MOST_PAGES (1 << 24)

/* Every file of one kind has the same methods. */
static sqlite3_io_methods usual, clearing;

static size_t number_at(const unsigned char *page, size_t offset)
{
	return (size_t)page[offset] << 8 | page[offset + 1];
}

static size_t header_size(unsigned char type)
{
	if (type == LEAF_INDEX || type == LEAF_TABLE)
		return LEAF_HEADER;
	return type == INTERIOR_INDEX || type == INTERIOR_TABLE ? INTERIOR_HEADER : 0;
}

/* Page 1 holds the schema alone. */
static bool is_tree_page(sqlite3_file *file, const unsigned char *page, sqlite3_int64 offset)
{
	const sqlite3_int64 index = offset / PAGE_BYTES;
	sqlite3_int64 size;

	return offset % PAGE_BYTES == 0 && index > 0 && index % MAP_PERIOD != 1 &&
	       header_size(page[0]) && usual.xFileSize(file, &size) == SQLITE_OK &&
	       size / PAGE_BYTES < MOST_PAGES;
}

static int write_cleared(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	unsigned char page[PAGE_BYTES];
	size_t first;
	size_t end;

	if (size != PAGE_BYTES || !is_tree_page(file, data, offset))
		return usual.xWrite(file, data, size, offset);
	memcpy(page, data, sizeof(page));
	first = header_size(page[0]) + 2 * number_at(page, CELL_COUNT_AT);
	end = number_at(page, CONTENT_START_AT);
	if (first < end && end <= sizeof(page))
		memset(page + first, 0, end - first);
	return usual.xWrite(file, page, size, offset);
}

void page_gaps_keep_clear(sqlite3_file *file)
{
	usual = clearing = *file->pMethods;
	clearing.xWrite = write_cleared;
	file->pMethods = &clearing;
}
