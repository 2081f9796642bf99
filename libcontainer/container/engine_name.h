/* The name by which an engine's users know a container: untrusted text. No engine is asked. */
#pragma once

#include "spec/spec.h"

/* "NAMESPACE/POD" by the annotations of containerd or CRI-O, or NULL. */
const char *engine_pod_name(struct arena *arena, const struct spec *spec);

/* From the files of Docker or Podman, which no image can forge. NULL where they do not tell. */
const char *engine_recorded_name(struct arena *arena, const struct spec *spec, const char *id);

/* "NAMESPACE/POD/CONTAINER", or nerdctl's name, or NULL. */
const char *engine_annotated_name(struct arena *arena, const struct spec *spec);

/* The better of those two, where the engine is not known. */
const char *engine_name(struct arena *arena, const struct spec *spec, const char *id);
