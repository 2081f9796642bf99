#include "policy/engines.h"

#define SANDBOX_ID_LENGTH 64

/*
 * An image can carry the annotation that says "sandbox". It cannot know the random id that the
 * engine is going to give the container, which ends the cgroup's path: only a pod's pause container
 * has its own id as the id of its sandbox.
 */
bool is_pause_container(const struct spec *spec)
{
	static const struct {
		const char *type, *sandbox_id;
	} engines[] = {
		{"io.kubernetes.cri.container-type", "io.kubernetes.cri.sandbox-id"},
		{"io.kubernetes.cri-o.ContainerType", "io.kubernetes.cri-o.SandboxID"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *id = pairs_get(&spec->annotations, engines[i].sandbox_id);

		if (text_equal(pairs_get(&spec->annotations, engines[i].type), "sandbox") && id &&
		    strlen(id) == SANDBOX_ID_LENGTH && !id[strspn(id, "0123456789abcdef")] &&
		    spec->platform.cgroups_path && text_ends_with(spec->platform.cgroups_path, id))
			return true;
	}
	return false;
}
