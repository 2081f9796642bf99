/* The FUSE protocol, for a view of the calling process's root directory. */
#pragma once

#include "ids/maps.h"

#define SERVER_MOST_DATA (128 * 1024)

/* Answers the kernel, one request at a time, until the view is unmounted. */
void server_run(int device, const struct id_maps *inward, const struct id_maps *outward);
