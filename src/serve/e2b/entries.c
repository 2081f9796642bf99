#include "serve/e2b/entries.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/path.h"
#include "serve/e2b/calls.h"

#define FIELD(...) JSON_FIELD(struct file_request, __VA_ARGS__)
static const struct json_field request_fields[] = {
	FIELD(path, "path", json_string),
	FIELD(path, "source", json_string),
	FIELD(destination, "destination", json_string),
	FIELD(depth, "depth", json_u32),
	FIELD(recursive, "recursive", json_bool),
	FIELD(include_entry, "includeEntry", json_bool),
	FIELD(watcher, "watcherId", json_string),
	{0},
};
const struct json_type file_request_type = JSON_STRUCT(struct file_request, request_fields);

/* The SDKs leave out an entry of any other type, so a pipe or a socket counts as a file. */
static const char *type_name(uint32_t mode)
{
	return S_ISDIR(mode)   ? "FILE_TYPE_DIRECTORY"
	       : S_ISLNK(mode) ? "FILE_TYPE_SYMLINK"
			       : "FILE_TYPE_FILE";
}

static void put_permissions(struct json_writer *json, uint32_t mode)
{
	char text[] = "-rwxrwxrwx";

	text[0] = "?pc?d?D?-?L?S???"[(mode & S_IFMT) >> 12];
	for (int bit = 0; bit < 9; bit++)
		if (!(mode & (1U << bit)))
			text[9 - bit] = '-';
	json_put_string(json, "permissions", text);
}

/* A link has the type and the mode of what it leads to. */
void entry_put(struct json_writer *json, const char *key, const struct file_entry *entry)
{
	uint32_t mode = entry->target_mode ?: entry->mode;
	char size[24];

	(void)snprintf(size, sizeof(size), "%" PRIu64, MIN(entry->size, INT64_MAX));
	json_open_object(json, key);
	json_put_string(json, "name", text_equal(entry->path, "/") ? "/" : path_name(entry->path));
	json_put_string(json, "type", type_name(mode));
	json_put_string(json, "path", entry->path);
	json_put_string(json, "size", size);
	json_put_u64(json, "mode", mode & ACCESSPERMS);
	put_permissions(json, entry->mode);
	json_put_string(json, "owner", entry->owner);
	json_put_string(json, "group", entry->group);
	e2b_put_time(json, "modifiedTime", entry->modified_ms);
	if (entry->target)
		json_put_string(json, "symlinkTarget", entry->target);
	if (entry->metadata.count)
		json_encode(json, "metadata", &json_pairs, &entry->metadata);
	json_close_object(json);
}

void entry_put_change(struct json_writer *json, const char *key, const struct file_entry *entry,
		      bool include_entry)
{
	static const char *const names[] = {
		[FILE_UNCHANGED] = "EVENT_TYPE_UNSPECIFIED", [FILE_CREATED] = "EVENT_TYPE_CREATE",
		[FILE_WRITTEN] = "EVENT_TYPE_WRITE",	     [FILE_REMOVED] = "EVENT_TYPE_REMOVE",
		[FILE_RENAMED] = "EVENT_TYPE_RENAME",	     [FILE_CHMOD] = "EVENT_TYPE_CHMOD",
	};

	json_open_object(json, key);
	json_put_string(json, "name", entry->name);
	json_put_string(json, "type", names[entry->change]);
	if (include_entry && entry->mode)
		entry_put(json, "entry", entry);
	json_close_object(json);
}
