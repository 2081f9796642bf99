/*
 * Changes to a JSON document that leave every other byte as it is, and follow its layout. The
 * document must have passed json_parse(). `path` names an object that exists, by the keys that
 * lead to it from the root, and ends with NULL. Each function returns the new document.
 */
#pragma once

#include "base/arena.h"

/* Replaces the member's value, or adds the member last. `value` is JSON. */
const char *json_edit_set(struct arena *arena, const char *document, const char *const *path,
			  const char *key, const char *value) NEVER_NULL;

/* Removes the member, if it is there. This undoes an addition exactly. */
const char *json_edit_remove(struct arena *arena, const char *document, const char *const *path,
			     const char *key) NEVER_NULL;
