#include "base/mount_table.h"

#include <sys/sysmacros.h>

#include "base/number.h"
#include "base/text.h"

static bool is_octal(char c)
{
	return c >= '0' && c <= '7';
}

char *mount_table_unescape(char *text)
{
	char *out = strchrnul(text, '\\');

	for (const char *in = out; *in;) {
		if (in[0] == '\\' && is_octal(in[1]) && is_octal(in[2]) && is_octal(in[3])) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 4;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	return text;
}

static bool parse_device(char *text, dev_t *device)
{
	const char *major_text = strsep(&text, ":");
	uint32_t major;
	uint32_t minor;

	if (!text || !parse_u32(major_text, &major) || !parse_u32(text, &minor))
		return false;
	*device = makedev(major, minor);
	return true;
}

static bool parse_line(char *line, struct mount_entry *entry)
{
	enum { ID, PARENT, DEVICE, ROOT, POINT, OPTIONS, LEADING_FIELDS };
	char *fields[LEADING_FIELDS];
	char *source;

	for (size_t i = 0; i < LEADING_FIELDS; i++) {
		fields[i] = strsep(&line, " ");
		if (!line)
			return false;
	}
	for (const char *tag; (tag = strsep(&line, " ")) && strcmp(tag, "-") != 0;) {
		entry->shared |= text_after(tag, "shared:") != NULL;
		entry->slave |= text_after(tag, "master:") != NULL;
	}
	entry->type = strsep(&line, " ");
	source = strsep(&line, " ");
	if (!line)
		return false;
	entry->root = mount_table_unescape(fields[ROOT]);
	entry->point = mount_table_unescape(fields[POINT]);
	entry->options = fields[OPTIONS];
	entry->source = mount_table_unescape(source);
	entry->super_options = line;
	return parse_u64(fields[ID], &entry->id) && parse_u64(fields[PARENT], &entry->parent_id) &&
	       parse_device(fields[DEVICE], &entry->device);
}

int mount_table_parse(struct arena *arena, char *text, struct mount_table *table, struct error *err)
{
	struct mount_table parsed = {0};

	while (text && *text)
		if (!parse_line(strsep(&text, "\n"), list_add(arena, &parsed)))
			return fail(err, "line %zu of the mount table is malformed", parsed.count);
	*table = parsed;
	return 0;
}

const struct mount_entry *mount_table_find(const struct mount_table *table, uint64_t id)
{
	FOR_EACH(entry, table)
		if (entry->id == id)
			return entry;
	return NULL;
}
