/* The container's /etc/passwd, which is hostile. Read it only as the container's own user. */
#pragma once

#include <stdint.h>

#include "base/number.h"

#define PASSWD_MAX_BYTES (16 * MIB)

/* The uid's home in the text of a passwd file, or NULL. */
const char *passwd_find_home(struct arena *arena, const char *text, size_t size, uint32_t uid);

/* The same from a file; NULL too unless it is a regular one of bounded size. Never blocks. */
const char *passwd_read_home(struct arena *arena, const char *path, uint32_t uid);

/* The same from "/etc/passwd", with "/" for NULL. */
const char *passwd_home(struct arena *arena, uint32_t uid);
