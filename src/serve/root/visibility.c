#include "serve/root/visibility.h"

#include "base/path.h"

/* What jobs and workspaces are shown of the host, where NULL is the view of its programs. */
static struct strings shown_trees(struct arena *arena, const struct languages *languages,
				  const struct templates *templates)
{
	struct strings trees = {0};

	FOR_EACH(language, languages) {
		strings_add(arena, &trees, language->rootfs);
		FOR_EACH(bind, &language->binds)
			strings_add(arena, &trees, bind->source);
	}
	FOR_EACH(template, templates)
		if (!template->image)
			strings_add(arena, &trees, template->rootfs);
	return trees;
}

int visibility_check(const struct service_config *config, const struct languages *languages,
		     const struct templates *templates, const char *audit_log, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct strings trees = shown_trees(&arena, languages, templates);
	const struct {
		const char *flag, *path;
		bool is_rotated; /* so it is its directory that counts */
	} places[] = {
		{"--tokens", config->tokens},
		{"--tls-key", config->tls_key},
		{"--state", config->state},
		{"--audit-log", audit_log, true},
	};

	for (__auto_type place = places; place < places + ARRAY_SIZE(places); place++) {
		if (!place->path)
			continue;
		FOR_EACH(tree, &trees)
			if (job_can_see(*tree, place->path) ||
			    (place->is_rotated &&
			     job_can_see(*tree, path_parent(&arena, place->path))))
				return fail_code(err, EPERM,
						 "%s %s: jobs could see it, since they are shown "
						 "%s; move it elsewhere, such as below "
						 "/etc/redoubt or /var/lib/redoubt",
						 place->flag, place->path,
						 *tree ?: "the host's programs");
	}
	return 0;
}
