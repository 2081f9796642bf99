/* Annotations, which can come from an image or a tenant, and so are believed only so far. */
#include "policy/annotated_keys.h"
#include "policy/steps.h"

#define PREFIX "redoubt."
#define SYSTEMD_PREFIX "org.systemd.property."

/* Reads the value as a policy file with that one setting, so that both are checked alike. */
static int read_value(struct arena *arena, const struct annotated_key *setting, const char *value,
		      struct policy *policy, struct error *err)
{
	struct strings path = text_split(arena, setting->key, ".");
	const char *key = path.items[path.count - 1];
	struct json_writer out = {.text.arena = arena};

	for (size_t i = 0; i < path.count; i++)
		json_open_object(&out, i ? path.items[i - 1] : NULL);
	if (setting->order == SHORTER_STRINGS || setting->order == SHORTER_RULES) {
		struct strings items = text_split(arena, value, ", ");

		json_encode(&out, key, &json_strings, &items);
	} else if (text_equal(value, "true") || text_equal(value, "false")) {
		json_put_raw(&out, key, value);
	} else {
		json_put_string(&out, key, value);
	}
	for (size_t i = 0; i < path.count; i++)
		json_close_object(&out);
	if (json_decode_text(arena, out.text.data, out.text.length, &policy_type, policy, err) < 0)
		return -1;
	return policy->memory.max.percent ? fail(err, "memory.max: expected a size") : 0;
}

static void refuse_mistake(const struct pass *pass, const struct pair *annotation, const char *why)
{
	pass_refuse(pass, NO_POLICY("open_to_annotations", "correct it or remove it"),
		    "the annotation %.100s (%s)", annotation->key, why);
}

static void apply_annotation(const struct pass *pass, const struct pair *annotation,
			     struct policy *policy)
{
	const char *key = text_after(annotation->key, PREFIX);
	const struct annotated_key *setting = annotated_key_find(key);
	struct policy changed = *policy;
	struct error mistake;

	if (!setting) {
		refuse_mistake(pass, annotation,
			       arena_printf(pass->arena, "unknown; the nearest is " PREFIX "%s",
					    annotated_key_nearest(pass->arena, key)));
	} else if (read_value(pass->arena, setting, annotation->value, &changed, &mistake) < 0) {
		refuse_mistake(pass, annotation, mistake.text);
	} else if (annotated_key_loosens(setting, policy, &changed) &&
		   !strings_contain(&policy->open_annotations, key)) {
		pass_refuse(pass, LIST("open_to_annotations", key),
			    "the annotation %s=%.100s, which would loosen it", annotation->key,
			    annotation->value);
	} else {
		*policy = changed;
		strings_add(pass->arena, &policy->annotated, setting->key);
		pass_note(pass, setting->key, "set to \"%.100s\" by an annotation",
			  annotation->value);
	}
}

/* Others could lift a limit, or start units of the host. */
static void check_systemd_property(const struct pass *pass, const char *name)
{
	static const char *const sent_by_engines[] = {
		"After",	  "CollectMode",     "DefaultDependencies",
		"TimeoutStopSec", "TimeoutStopUSec", "KillSignal",
		"KillMode",	  "RuntimeMaxSec",   "RuntimeMaxUSec",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sent_by_engines); i++)
		if (text_equal(name, sent_by_engines[i]))
			return;
	if (!strings_contain(&pass->policy->kernel.allow_systemd_properties, name))
		pass_refuse(pass, LIST_IT("kernel.allow_systemd_properties", name),
			    "the systemd property %.100s, which an annotation sets", name);
}

void apply_annotations(const struct pass *pass, const struct spec *spec, struct policy *policy)
{
	FOR_EACH(annotation, &spec->annotations) {
		if (text_after(annotation->key, PREFIX))
			apply_annotation(pass, annotation, policy);
		else if (policy->kernel.restricted && text_after(annotation->key, SYSTEMD_PREFIX))
			check_systemd_property(pass, text_after(annotation->key, SYSTEMD_PREFIX));
	}
}
