/*
 * Brings the processes of an image back, in a container that was built as `create` builds one. Its
 * first process is only a *mould*: it runs no program, and holds the namespaces and mounts until
 * CRIU has taken them over.
 *
 *     revival_open()  ->  (the container is built)  ->  revival_prepare()  ->  (the mould is ended)
 *     ->  revival_run()  ->  revival_close()
 */
#pragma once

#include "checkpoint/cgroup_yard.h"
#include "checkpoint/criu.h"
#include "checkpoint/manifest.h"
#include "checkpoint/mount_roles.h"
#include "confine/confine.h"

struct revival {
	const struct checkpoint_options *options;
	struct manifest manifest;

	/* Private. */
	const char *pipes[3];
	struct mount_roles mounts;
	struct cgroup_yard yard;
	struct criu_request request;
	struct criu criu;
};

#define REVIVAL_NONE ((struct revival){.criu = CRIU_NONE})

void revival_close(struct revival *revival);

#define AUTO_REVIVAL __attribute__((cleanup(revival_close)))

/* Checks the options and that the image is whole, and reads its manifest. Changes nothing. */
int revival_open(struct arena *arena, const struct checkpoint_options *options,
		 struct revival *revival, struct error *err);

/*
 * Refuses a container that the image does not fit. It needs no process of the subject's.
 * `unsettled` is as for manifest_judge().
 */
int revival_judge(const struct revival *revival, const struct subject *subject,
		  const struct policy *unsettled, struct error *err);

struct mould {
	const struct subject *subject;
	const struct confinement *confinement;
	int proc;	      /* from procfs_open() */
	const int *enclosure; /* as in struct launch */
};

/* Puts the saved files in, and starts CRIU in the container's cgroup. */
int revival_prepare(struct revival *revival, const struct mould *mould, struct error *err);

/*
 * Has CRIU restore the processes. The first becomes the caller's child. They run only after
 * `on_event` has passed "post-restore".
 */
int revival_run(struct revival *revival,
		int (*on_event)(void *context, struct criu_event *event, struct error *err),
		void *context, struct error *err);

/* At "post-restore": checks the mounts of the subject, which is now the restored process. */
int revival_verify(const struct revival *revival, const struct subject *subject, struct error *err);
