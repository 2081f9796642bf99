/* Saved files that lie where a mount must go, and would keep their workspace from ever waking. */
#pragma once

#include "workspace/opened.h"

/* Gives each such file another name, with a warning. Returns whether there was one. */
bool obstacles_move_aside(struct workspace *workspace, const struct spec *spec);
