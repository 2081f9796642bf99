#include "survey/finding.h"

const struct named_value obstacle_kinds[] = {
	{"refusal", OBSTACLE_REFUSAL}, {"volume", OBSTACLE_VOLUME},	  {"write", OBSTACLE_WRITE},
	{"scratch", OBSTACLE_SCRATCH}, {"processes", OBSTACLE_PROCESSES}, {"abi", OBSTACLE_ABI},
	{"job", OBSTACLE_JOB},	       {"unknown", OBSTACLE_UNKNOWN},	  {0},
};

static int decode_document(struct arena *arena, const struct json *value, void *out,
			   struct error *err)
{
	struct json_writer text = {.text.arena = arena};

	(void)err;
	json_put_value(&text, NULL, value);
	*(const char **)out = text_string(&text.text);
	return 0;
}

static void encode_document(struct json_writer *out, const char *key, const void *in)
{
	json_put_raw(out, key, *(const char *const *)in);
}

/* JSON that is kept as its text. */
static const struct json_type document_type = JSON_CUSTOM(char *, decode_document, encode_document);
static const struct json_type kind_type = JSON_ENUM("kind", obstacle_kinds);

static const struct json_field obstacle_fields[] = {
	JSON_FIELD(struct obstacle, kind, "kind", kind_type, JSON_ALWAYS),
	JSON_FIELD(struct obstacle, text, "text", json_string),
	JSON_FIELD(struct obstacle, path, "path", json_string),
	{0},
};
static const struct json_type obstacle_type = JSON_STRUCT(struct obstacle, obstacle_fields);
static const struct json_type obstacles_type = JSON_LIST(obstacle_type);

static const struct json_field misfit_fields[] = {
	JSON_FIELD(struct misfit, policy, "policy", json_string),
	JSON_FIELD(struct misfit, obstacles, "obstacles", obstacles_type),
	JSON_FIELD(struct misfit, own_policy, "own_policy", document_type),
	{0},
};
static const struct json_type misfit_type = JSON_STRUCT(struct misfit, misfit_fields);
static const struct json_type misfits_type = JSON_LIST(misfit_type);

static const struct json_field finding_fields[] = {
	JSON_FIELD(struct finding, engine, "engine", json_string),
	JSON_FIELD(struct finding, id, "id", json_string),
	JSON_FIELD(struct finding, name, "name", json_string),
	JSON_FIELD(struct finding, pod, "pod", json_string),
	JSON_FIELD(struct finding, runtime, "runtime", json_string),
	JSON_FIELD(struct finding, policy, "policy", json_string),
	JSON_FIELD(struct finding, pod_policy, "pod_policy", json_string),
	JSON_FIELD(struct finding, error, "error", json_string),
	JSON_FIELD(struct finding, processes, "processes", json_optional_u64),
	JSON_FIELD(struct finding, peak_processes, "peak_processes", json_optional_u64),
	JSON_FIELD(struct finding, stricter, "stricter", misfits_type, JSON_ALWAYS),
	JSON_FIELD(struct finding, notes, "notes", json_strings, JSON_ALWAYS),
	JSON_FIELD(struct finding, unknown, "unknown", json_strings, JSON_ALWAYS),
	{0},
};
const struct json_type finding_type = JSON_STRUCT(struct finding, finding_fields);
