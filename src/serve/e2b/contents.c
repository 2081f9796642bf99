#include "serve/e2b/contents.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

#include "base/number.h"
#include "base/path.h"
#include "serve/core/files.h"
#include "serve/e2b/gunzip.h"
#include "serve/e2b/multipart.h"
#include "serve/e2b/signatures.h"

#define METADATA_HEADER "X-Metadata-"
#define METADATA_BYTES 4096

/* The answer lists the files, and can begin only when the last has come. */
#define MOST_ANSWER_BYTES (512 * KIB)

struct upload {
	struct file_access access;
	const char *path; /* or NULL */
	struct pairs metadata;
	struct json_writer json;
};

static const char *parameter_or_null(const struct e2b_call *call, const char *name)
{
	const char *value = dialogue_parameter(call->dialogue, name);

	return value && *value ? value : NULL;
}

static struct file_access access_of(const struct e2b_call *call)
{
	return (struct file_access){call->tenancy, parameter_or_null(call, "username")};
}

/* A browser must never run a workspace's file as a page of the service's own. */
static const char *disposition(struct arena *arena, const char *path)
{
	struct text header = {.arena = arena};

	text_add(&header, "attachment; filename*=UTF-8''");
	for (const char *at = path_name(path); *at; at++)
		if (isalnum((unsigned char)*at) || strchr("._-", *at))
			text_add_bytes(&header, at, 1);
		else
			text_printf(&header, "%%%02X", (unsigned char)*at);
	return header.data;
}

static int download(struct e2b_call *call, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	struct dialogue *dialogue = call->dialogue;
	const char *path = parameter_or_null(call, "path");
	const char *data;
	ssize_t size;

	if (!path)
		return fail(err, "the parameter \"path\" is missing");
	if (files_read(&transfer, access_of(call), path, err) < 0)
		return -1;
	dialogue_add_header(dialogue, "Content-Disposition", disposition(dialogue->arena, path));
	dialogue_begin_answer(dialogue, 200, "application/octet-stream");
	while ((size = transfer_read(&transfer, &data, err)) > 0)
		if (dialogue_write(dialogue, data, (size_t)size, err) < 0)
			return -1;
	return (int)size;
}

static bool is_printable(const char *text)
{
	while (isprint((unsigned char)*text))
		text++;
	return !*text;
}

static int read_metadata(const struct dialogue *dialogue, struct pairs *metadata, struct error *err)
{
	size_t bytes = 0;

	FOR_EACH(header, &dialogue->headers) {
		char *key;

		if (strncasecmp(header->key, METADATA_HEADER, strlen(METADATA_HEADER)) != 0)
			continue;
		key = arena_strdup(dialogue->arena, header->key + strlen(METADATA_HEADER));
		for (char *letter = key; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		bytes += strlen(INSIDE_METADATA) + strlen(key) + strlen(header->value);
		if (!*key || strchr(key, '=') || !is_printable(key) ||
		    !is_printable(header->value) ||
		    strlen(INSIDE_METADATA) + strlen(key) > NAME_MAX || bytes > METADATA_BYTES)
			return fail(err,
				    "a file's metadata is printable ASCII, of at most 4 KiB, with "
				    "keys of 1 to 246 characters");
		if (!pairs_get(metadata, key))
			pairs_set(dialogue->arena, metadata, key, header->value);
	}
	return 0;
}

static int store(struct upload *upload, const char *path, struct source source, struct error *err)
{
	AUTO_TRANSFER struct transfer transfer = {0};
	const struct file_entry *entry = &transfer.entry;
	char piece[PARCEL_BYTES];
	ssize_t size;

	if (files_write(&transfer, upload->access, path, &upload->metadata, err) < 0)
		return -1;
	while ((size = source.read(source.context, piece, sizeof(piece), err)) > 0)
		if (transfer_write(&transfer, piece, (size_t)size, err) < 0)
			return -1;
	if (size < 0 || transfer_finish(&transfer, err) < 0)
		return -1;
	json_open_object(&upload->json, NULL);
	json_put_string(&upload->json, "name", path_name(entry->path));
	json_put_string(&upload->json, "path", entry->path);
	json_put_string(&upload->json, "type", "file");
	if (entry->metadata.count)
		json_encode(&upload->json, "metadata", &json_pairs, &entry->metadata);
	json_close_object(&upload->json);
	return 0;
}

static int store_part(struct upload *upload, const struct multipart_names *names,
		      struct source contents, struct error *err)
{
	if (!text_equal(names->field, "file"))
		return 0;
	if (upload->path && upload->json.after_value)
		return fail(err, "with the parameter \"path\", the form can have only one file");
	if (!upload->path && !(names->file && *names->file))
		return fail(err, "a file has no name, and there is no parameter \"path\"");
	if (upload->json.text.length > MOST_ANSWER_BYTES)
		return fail_code(err, E2BIG,
				 "the form has too many files; those before %.200s were written",
				 names->file);
	return store(upload, upload->path ?: names->file, contents, err);
}

static int store_form(struct upload *upload, const char *type, struct source body,
		      struct error *err)
{
	struct multipart form;

	if (multipart_open(&form, body, type, err) < 0)
		return -1;
	for (;;) {
		AUTO_FREE struct arena arena = {0};
		struct multipart_names names;
		int more = multipart_next(&form, &arena, &names, err);

		if (!more && !upload->json.after_value)
			return fail(err, "the form has no field \"file\"");
		if (more <= 0)
			return more;
		if (store_part(upload, &names, multipart_contents(&form), err) < 0)
			return -1;
	}
}

/* A little gzip can stand for very much, and the others must have their turns meanwhile. */
static ssize_t read_in_turns(void *context, void *buffer, size_t room, struct error *err)
{
	const struct source *source = context;

	fiber_yield();
	if (fiber_is_cancelled())
		return fail_code(err, ECANCELED, "the client has gone");
	return source->read(source->context, buffer, room, err);
}

static int take_upload(struct e2b_call *call, struct error *err)
{
	const char *encoding = dialogue_header(call->dialogue, "Content-Encoding") ?: "identity";
	const char *type = dialogue_header(call->dialogue, "Content-Type") ?: "";
	struct upload upload = {access_of(call), parameter_or_null(call, "path"),
				.json.text.arena = call->dialogue->arena};
	bool is_form = strncasecmp(type, "multipart/", strlen("multipart/")) == 0;
	AUTO_GUNZIP struct gunzip gunzip = {0};
	struct source body = e2b_body_source(call);
	struct source unpacked;

	if (strcasecmp(encoding, "gzip") == 0) {
		unpacked = gunzip_open(&gunzip, body);
		body = (struct source){read_in_turns, &unpacked};
	} else if (strcasecmp(encoding, "identity") != 0) {
		return fail_code(err, EMEDIUMTYPE, "Content-Encoding: expected gzip, or none");
	}
	if (!is_form && !upload.path)
		return fail(err, "the parameter \"path\" is missing");
	json_open_array(&upload.json, NULL);
	if (read_metadata(call->dialogue, &upload.metadata, err) < 0 ||
	    (is_form ? store_form(&upload, type, body, err)
		     : store(&upload, upload.path, body, err)) < 0)
		return -1;
	json_close_array(&upload.json);
	return e2b_answer_json(call, 200, &upload.json);
}

static int tell_health(struct e2b_call *call, struct error *err)
{
	(void)err;
	return e2b_answer_empty(call);
}

static int admit(struct e2b_call *call, struct error *err)
{
	return dialogue_parameter(call->dialogue, "signature") ? signatures_admit(call, err)
							       : e2b_admit_guest(call, err);
}

static const struct e2b_route routes[] = {
	{"GET", "/files", download},
	{"POST", "/files", take_upload},
	{"GET", "/health", tell_health},
	{0},
};

const struct e2b_interface contents_interface = {routes, admit, e2b_answer_guest_error};
