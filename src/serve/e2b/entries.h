/* Files, and changes to them, as E2B's service "filesystem.Filesystem" shows them. */
#pragma once

#include "serve/core/files.h"
#include "json/schema.h"

/* The members of all that service's requests. */
struct file_request {
	const char *path, *destination;
	uint32_t depth;
	bool recursive, include_entry;
	const char *watcher;
};

extern const struct json_type file_request_type;

void entry_put(struct json_writer *json, const char *key, const struct file_entry *entry);
void entry_put_change(struct json_writer *json, const char *key, const struct file_entry *entry,
		      bool include_entry);
