/* Telling from a config what its engine made unasked. Nothing here looks at the host. */
#pragma once

#include "spec/spec.h"

/* Whether this is the container that only holds a Kubernetes pod's namespaces open. */
bool is_pause_container(const struct spec *spec);

enum engine_mount {
	ENGINE_NONE,   /* someone asked for this bind */
	ENGINE_FILE,   /* such as /etc/hosts, which the engine writes for the container */
	ENGINE_REPORT, /* Kubernetes' termination log, which the container writes for the engine */
	ENGINE_VOLUME, /* an anonymous volume, as an image's VOLUME makes */
};

/* Judges a bind by its paths. `bundle` may be NULL. */
enum engine_mount engine_mount_kind(struct arena *arena, const struct mount *mount,
				    const char *bundle);

/* Buildah, and so `podman build`, binds each source again, under a name that lasts for one step. */
bool is_buildahs_source(const char *source);

/* Whether it has the form of the random ids that engines give. */
bool is_engines_id(const char *name);

/* A quick test of a directory's name: whether it could complete a layout of engine_root_above(). */
bool is_engines_name(const char *name);

/* The directory of an engine's state that a path lies in, by the names below it; or NULL. */
const char *engine_root_above(struct arena *arena, const char *path);

/*
 * Whether a mount is the overlay by which Podman shows an image: made only of whole layers of the
 * store that the bundle lies in, and of directories in the bundle.
 */
bool is_image_overlay(struct arena *arena, const struct mount *mount, const char *bundle);
