/* `checkpoint`: has an image written of a container, and deletes it. */
#include "container/checkpoint.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/procfs.h"
#include "checkpoint/dump.h"
#include "container/audit.h"
#include "container/subject_of.h"

static int read_deadline(const struct container *container, uint64_t *deadline, struct error *err)
{
	struct tally tally;
	int found;

	*deadline = NO_DEADLINE;
	if (!container->blueprint->hardening.deadline_ms)
		return 0;
	found = tally_read(container->dir, &tally, err);
	if (found <= 0)
		return found < 0 ? -1
				 : fail(err, "the container has no keeper to tell its deadline");
	*deadline = tally.deadline;
	return 0;
}

static int save(struct container *container, const struct checkpoint_options *options,
		struct error *err)
{
	__attribute__((cleanup(subject_close))) struct subject subject = {.root = -1};
	AUTO_CLOSE int proc = procfs_open(err);
	uint64_t deadline;

	if (proc < 0 || subject_of(container, &subject, err) < 0 ||
	    read_deadline(container, &deadline, err) < 0 ||
	    subject_attach(&subject, proc, container->summary.pid, container->init.pidfd, err) <
		    0 ||
	    container_audit_image(container, "checkpoint", options->image_path, err) < 0)
		return -1;
	return dump_container(&subject, options, deadline, err);
}

int container_checkpoint(struct container *container, const struct checkpoint_options *options,
			 struct error *err)
{
	int status = container_lock(container, err) < 0 ? -1 : container_status(container, err);
	struct error cleaning;

	if (status < 0)
		return -1;
	if (status != CONTAINER_RUNNING && status != CONTAINER_PAUSED)
		return fail(err, "Container cannot be checkpointed in %s state",
			    container_status_name((enum container_status)status));
	if (!container_blueprint(container, err) || save(container, options, err) < 0)
		return -1;

	/* The image is good, whatever happens here. */
	if (!options->leave_running && !options->pre_dump &&
	    container_delete(container, true, &cleaning) < 0)
		log_warning("%s is left for \"delete --force\": %s", container->id, cleaning.text);
	return 0;
}
