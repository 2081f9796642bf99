/* Saving a container's processes with CRIU, and bringing them back. See docs/checkpoint.md. */
#pragma once

#include "checkpoint/subject.h"
#include "container/container.h"

/*
 * Writes an image of a running or paused container, and deletes the container unless the options
 * keep it. After a failure it runs on. Where its policy does not allow this, the error is EPERM.
 */
int container_checkpoint(struct container *container, const struct checkpoint_options *options,
			 struct error *err);

/*
 * As container_create() and container_start(), but the processes are the image's. The first is the
 * caller's child. A failure leaves nothing behind, and neither does the caller's death meanwhile.
 */
int container_restore(struct runtime *runtime, const struct container_request *request,
		      const struct checkpoint_options *options, struct container *container,
		      struct error *err);
