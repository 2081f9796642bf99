#include "cli/table.h"

#include <stdarg.h>
#include <sys/param.h>

#include "base/text.h"

enum { NARROWEST = 12, GAP = 3 };

struct table table_begin(struct arena *arena, const char *headings)
{
	struct strings cells = text_split(arena, headings, ",");

	return (struct table){arena, cells.count, cells};
}

void table_add(struct table *table, ...)
{
	va_list cells;

	va_start(cells, table);
	for (const char *cell; (cell = va_arg(cells, const char *));)
		strings_add(table->arena, &table->cells, text_printable(table->arena, cell));
	va_end(cells);
}

void table_print(const struct table *table, FILE *out)
{
	const struct strings *cells = &table->cells;
	const size_t columns = table->columns;
	size_t *widths = arena_array(table->arena, columns, sizeof(*widths));

	for (size_t i = 0; i < cells->count; i++)
		widths[i % columns] =
			MAX(widths[i % columns], MAX(NARROWEST, strlen(cells->items[i]) + GAP));
	for (size_t i = 0; i < cells->count; i++) {
		if (i % columns == columns - 1)
			fprintf(out, "%s\n", cells->items[i]);
		else
			fprintf(out, "%-*s", (int)widths[i % columns], cells->items[i]);
	}
}
