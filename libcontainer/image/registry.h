/*
 * What skopeo would find on the host to reach a registry, were it not confined: the caller's
 * credentials, certificates, settings and proxies.
 */
#pragma once

#include "image/tool.h"

/* Gives the tool the network, and copies of all those. `registry` is HOST[:PORT]. */
int registry_equip(struct tool *tool, const char *registry, struct error *err);
