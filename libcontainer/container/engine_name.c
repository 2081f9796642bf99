#include "container/engine_name.h"

#include "base/file.h"
#include "policy/engines.h"

static const char *annotation(const struct spec *spec, const char *key, const char *other_key)
{
	return pairs_get(&spec->annotations, key) ?: pairs_get(&spec->annotations, other_key);
}

const char *engine_pod_name(struct arena *arena, const struct spec *spec)
{
	const char *space = annotation(spec, "io.kubernetes.cri.sandbox-namespace",
				       "io.kubernetes.pod.namespace");
	const char *pod =
		annotation(spec, "io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name");

	return space && pod ? arena_printf(arena, "%.63s/%.253s", space, pod) : NULL;
}

static const char *string_of(const struct json *value)
{
	return value && value->kind == JSON_STRING ? value->text : "";
}

static const char *dockers_name(const struct json *record, const char *id)
{
	(void)id;
	return text_after(string_of(json_member(record, "Name")), "/");
}

static const char *podmans_name(const struct json *list, const char *id)
{
	for (const struct json *record = list->children; record; record = record->next) {
		const struct json *names = json_member(record, "names");

		if (names && text_equal(string_of(json_member(record, "id")), id))
			return string_of(names->children);
	}
	return NULL;
}

const char *engine_recorded_name(struct arena *arena, const struct spec *spec, const char *id)
{
	AUTO_FREE struct arena scratch = {0};
	const struct {
		const char *file;
		const char *(*find)(const struct json *contents, const char *id);
	} records[] = {
		{arena_printf(&scratch, "containers/%s/config.v2.json", id), dockers_name},
		{"overlay-containers/volatile-containers.json", podmans_name},
		{"overlay-containers/containers.json", podmans_name},
	};
	const char *store = spec->root.path ? engine_root_above(&scratch, spec->root.path) : NULL;

	for (size_t i = 0; store && i < ARRAY_SIZE(records); i++) {
		const char *path = arena_printf(&scratch, "%s/%s", store, records[i].file), *name;
		struct error unreadable;
		struct json *contents;

		if (json_parse_file(&scratch, AT_FDCWD, path, &contents, &unreadable) < 0)
			continue;
		name = records[i].find(contents, id);
		if (name && *name)
			return arena_printf(arena, "%.400s", name);
	}
	return NULL;
}

const char *engine_annotated_name(struct arena *arena, const struct spec *spec)
{
	const char *pod = engine_pod_name(arena, spec);
	const char *member = annotation(spec, "io.kubernetes.cri.container-name",
					"io.kubernetes.container.name");
	const char *nerdctls = pairs_get(&spec->annotations, "nerdctl/name");

	if (pod)
		return arena_printf(arena, "%s/%.63s", pod,
				    is_pause_container(spec) || !member ? "(pause)" : member);
	return nerdctls && *nerdctls ? arena_printf(arena, "%.400s", nerdctls) : NULL;
}

/* CRI-O shares Podman's store, where a pod's container has a name that nobody uses. */
const char *engine_name(struct arena *arena, const struct spec *spec, const char *id)
{
	if (text_equal(pairs_get(&spec->annotations, "io.container.manager"), "cri-o"))
		return engine_annotated_name(arena, spec);
	return engine_recorded_name(arena, spec, id) ?: engine_annotated_name(arena, spec);
}
