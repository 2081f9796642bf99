/* The container's /etc/passwd, which is hostile. Read it only as the container's own user. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* The uid's home in the text of a passwd file, or NULL. */
const char *passwd_find_home(struct arena *arena, const char *text, size_t size, uint32_t uid);

/* The same from "/etc/passwd", if that is a regular file of bounded size; else "/". */
const char *passwd_home(struct arena *arena, uint32_t uid);
