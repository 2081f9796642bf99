#include "serve/api/render.h"

#include "serve/common/base64.h"
#include "serve/common/protocol.h"
#include "json/writer.h"

/*
 *     {"id": ..., RESULT, "stdout": "TEXT", "stdout_base64": "BASE64", "stderr": "TEXT",
 *      "compile_output": "TEXT",
 *      "files": {"a.txt": "TEXT", "b.bin": {"base64": "BASE64"}, "c": {"error": ...}}}
 */
enum step { STEP_HEAD, STEP_PART, STEP_TEXT, STEP_BASE64, STEP_DONE };

/* NULL for a file. */
static const char *stream_name(uint32_t part)
{
	if (part == PART_COMPILER)
		return "compile_output";
	return part == PART_STDOUT ? "stdout" : part == PART_STDERR ? "stderr" : NULL;
}

static int close_part(struct rendering *rendering)
{
	if (rendering->part == PART_STDERR)
		rendering->part = PART_COMPILER;
	else
		rendering->part =
			rendering->part == PART_COMPILER ? PART_FIRST_FILE : rendering->part + 1;
	return STEP_PART;
}

static bool is_utf8(struct bytes bytes)
{
	for (size_t at = 0, length; at < bytes.size; at += length) {
		length = utf8_character_length(bytes.data + at, bytes.size - at);
		if (!length)
			return false;
	}
	return true;
}

/* Adds the bytes as the inside of a JSON string. */
static void add_escaped(struct text *out, const char *data, size_t size)
{
	struct json_writer quoted = {.text.arena = out->arena};

	json_put_bytes(&quoted, NULL, data, size);
	text_add_bytes(out, quoted.text.data + 1, quoted.text.length - 2);
}

static void add_member(struct text *out, const char *before, const char *key, const char *value)
{
	text_printf(out, "%s\"%s\":\"", before, key);
	add_escaped(out, value, strlen(value));
	text_add(out, "\"");
}

static int next_chunk(struct rendering *rendering, struct arena *arena, struct bytes *chunk)
{
	return job_store_chunk(rendering->store, arena, rendering->job.number, rendering->part,
			       &rendering->cursor, chunk);
}

static int add_head(struct rendering *rendering, struct text *out)
{
	const struct stored_job *job = &rendering->job;
	const char *result = NULL;
	const char *error = NULL;

	add_member(out, "{", "id", job->id);
	add_member(out, ",", "status", job_status_name(job->status));
	if (*job->language)
		add_member(out, ",", "language", job->language);
	if (job->status <= JOB_RUNNING) {
		text_add(out, ",\"stdout\":\"\",\"stderr\":\"\"}\n");
		return STEP_DONE;
	}
	if (job_store_ending(rendering->store, out->arena, job->number, &result, &error) <= 0)
		return -1;
	if (error)
		add_member(out, ",", "error", error);
	if (result)
		text_printf(out, ",%s", result);
	return STEP_PART;
}

/* A job that was removed meanwhile has no more chunks, which must not pass for its end. */
static int add_tail(struct rendering *rendering, struct text *out)
{
	struct stored_job job;

	text_add(out, rendering->part > PART_FIRST_FILE ? "}}\n" : "}\n");
	return job_store_find(rendering->store, rendering->job.id, &job) > 0 ? STEP_DONE : -1;
}

/* A file has one form only, so it is read through first. --max-body keeps that short. */
static int classify_file(struct rendering *rendering)
{
	int found;

	do {
		AUTO_FREE struct arena arena = {0};
		struct bytes chunk = {0};

		found = next_chunk(rendering, &arena, &chunk);
		rendering->binary = !is_utf8(chunk);
	} while (found > 0 && !rendering->binary);
	rendering->cursor = 0;
	return found;
}

static int open_part(struct rendering *rendering, struct text *out)
{
	const char *stream = stream_name(rendering->part);
	const char *error = NULL;
	const char *name = NULL;
	int found = 1;

	rendering->cursor = 0;
	rendering->binary = false;
	if (rendering->part >= PART_FIRST_FILE)
		found = job_store_file(rendering->store, out->arena, rendering->job.number,
				       rendering->part, &name, &error);
	if (found == 0)
		return stream ? close_part(rendering) : add_tail(rendering, out);
	if (found > 0 && stream) {
		text_printf(out, ",\"%s\":\"", stream);
		return STEP_TEXT;
	}
	if (found < 0 || !name || classify_file(rendering) < 0)
		return -1;
	text_add(out, rendering->part == PART_FIRST_FILE ? ",\"files\":{\"" : ",\"");
	add_escaped(out, name, strlen(name));
	text_add(out, "\":");
	if (error) {
		add_member(out, "{", "error", error);
		text_add(out, "}");
		return close_part(rendering);
	}
	text_add(out, rendering->binary ? "{\"base64\":\"" : "\"");
	return rendering->binary ? STEP_BASE64 : STEP_TEXT;
}

static int add_text(struct rendering *rendering, struct text *out)
{
	struct bytes chunk;
	int found = next_chunk(rendering, out->arena, &chunk);

	if (found < 0)
		return -1;
	if (found) {
		rendering->binary |= !is_utf8(chunk);
		add_escaped(out, chunk.data, chunk.size);
		return STEP_TEXT;
	}
	text_add(out, "\"");
	if (rendering->binary && stream_name(rendering->part)) {
		text_printf(out, ",\"%s_base64\":\"", stream_name(rendering->part));
		rendering->cursor = 0;
		return STEP_BASE64;
	}
	return close_part(rendering);
}

static int add_base64(struct rendering *rendering, struct text *out)
{
	struct text joined = {.arena = out->arena};
	struct bytes chunk = {0};
	int found = next_chunk(rendering, out->arena, &chunk);

	if (found < 0)
		return -1;
	text_add_bytes(&joined, rendering->rest, rendering->rest_size);
	text_add_bytes(&joined, chunk.data, chunk.size);
	rendering->rest_size = found ? joined.length % 3 : 0;
	joined.length -= rendering->rest_size;
	memcpy(rendering->rest, joined.data + joined.length, rendering->rest_size);
	base64_encode(out, joined.data, joined.length);
	if (found)
		return STEP_BASE64;
	text_add(out, stream_name(rendering->part) ? "\"" : "\"}");
	return close_part(rendering);
}

struct rendering render_begin(struct job_store *store, const struct stored_job *job)
{
	return (struct rendering){.store = store, .job = *job, .step = STEP_HEAD};
}

int render_next(struct rendering *rendering, struct text *out)
{
	/* Each adds a piece, and returns the next step or -1. */
	static int (*const steps[])(struct rendering *, struct text *) = {
		[STEP_HEAD] = add_head,
		[STEP_PART] = open_part,
		[STEP_TEXT] = add_text,
		[STEP_BASE64] = add_base64,
	};
	int next = steps[rendering->step](rendering, out);

	if (next < 0)
		return -1;
	rendering->step = next;
	return next != STEP_DONE;
}
