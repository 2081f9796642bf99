#include "serve/root/visibility.h"

#include "base/path.h"

int visibility_check(const struct service_config *config, const struct languages *languages,
		     const char *audit_log, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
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
		FOR_EACH(language, languages)
			if (job_can_see(language->rootfs, place->path) ||
			    (place->is_rotated &&
			     job_can_see(language->rootfs, path_parent(&arena, place->path))))
				return fail_code(err, EPERM,
						 "%s %s: jobs could see it, since they are shown "
						 "%s; move it elsewhere, such as below "
						 "/etc/redoubt or /var/lib/redoubt",
						 place->flag, place->path,
						 language->rootfs ?: "the host's programs");
	}
	return 0;
}
