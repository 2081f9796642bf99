/* Saved files that lie where a mount must go, and would keep their workspace from ever waking. */
#pragma once

#include "workspace/opened.h"

/* S_IFDIR or S_IFREG. */
mode_t kind_of_mount_point(const struct mount *mount);

/* Gives each such file another name, with a warning. Returns whether there was one. */
bool obstacles_move_aside(struct workspace *workspace, const struct spec *spec);
