#include "container/keeping.h"

#include <sched.h>
#include <signal.h>

#include "base/fd.h"
#include "base/log.h"
#include "container/kernel.h"

bool keeping_is_needed(const struct hardening *hardening, const struct confinement *confinement)
{
	return hardening->deadline_ms || hardening->keep_free || hardening->needs_empty_network ||
	       confine_needs_listener(confinement) ||
	       (hardening->has_twins && !confine_reports_denials(confinement));
}

static struct charge charge_of(const struct container *container)
{
	return (struct charge){
		.path = container_path(container),
		.dir = container->dir,
		.cgroup = &container->summary.cgroup,
		.spec = &container->blueprint->spec,
		.hardening = &container->blueprint->hardening,
		.own_pid_namespace = container->summary.own_pid_namespace,
		.is_watched = container->transient,
		.vital = container->blueprint->hardening.deadline_ms || container->transient,
	};
}

static bool is_wanted(const struct container *container, const struct confinement *confinement)
{
	return keeping_is_needed(&container->blueprint->hardening, confinement) ||
	       confine_reports_denials(confinement);
}

int keeping_begin(struct container *container, const struct confinement *confinement,
		  const int **enclosure, struct error *err)
{
	struct charge charge = charge_of(container);

	/* Only the host's root can come back from another pid namespace to its own. */
	charge.encloses = is_wanted(container, confinement) && charge.vital &&
			  charge.own_pid_namespace && container->runtime->host.privileged;
	charge.confinement = confinement;
	*enclosure = charge.encloses ? &container->keeper.pidfd : NULL;
	return charge.encloses ? keeper_spawn(&charge, &container->keeper, err) : 0;
}

int keeping_appoint(struct container *container, const struct confinement *confinement,
		    struct error *err)
{
	struct charge charge = charge_of(container);

	if (container->keeper.connection >= 0 || !is_wanted(container, confinement))
		return 0;
	charge.confinement = confinement;
	if (!keeping_is_needed(charge.hardening, confinement) && !charge.vital)
		charge.spent = container->runtime->arena;
	return keeper_spawn(&charge, &container->keeper, err);
}

bool keeping_wants_root(const struct container *container, const struct confinement *confinement)
{
	const struct hardening *hardening = &container->blueprint->hardening;

	return confine_judges_set_id(confinement) || hardening->syscalls.learn ||
	       (hardening->scratch_bytes && !container->transient);
}

int keeping_entrust(struct container *container, const struct confinement *confinement,
		    struct error *err)
{
	const struct workload *init = &container->init;

	if (!container->keeper.idle)
		return 0;
	return keeper_adopt(&container->keeper, init->pidfd,
			    keeping_wants_root(container, confinement) ? init->root : -1, err);
}

int keeping_hand_over(struct container *container, const struct confinement *confinement,
		      struct error *err)
{
	AUTO_CLOSE int listener = fd_take(&container->init.denials);

	if (keeping_entrust(container, confinement, err) < 0)
		return -1;
	return listener < 0 ? 0 : keeper_listen(&container->keeper, listener, -1, err);
}

static int connect_keeper(struct container *container, struct error *err)
{
	return keeper_connect(&container->keeper, container->dir, container_path(container), err);
}

/*
 * A container has none yet if release 0.1.0 created it, or if its creator has set the deadline
 * since. It is too late to enclose it.
 */
static int appoint_late(struct container *container, struct error *err)
{
	struct charge charge = charge_of(container);

	if (keeper_spawn(&charge, &container->keeper, err) < 0)
		return -1;
	return keeper_adopt(&container->keeper, container->init.pidfd, -1, err);
}

int keeping_start(struct container *container, struct error *err)
{
	uint64_t deadline_ms = container->blueprint->hardening.deadline_ms;
	int connected;

	if (!deadline_ms && !container->blueprint->hardening.needs_empty_network &&
	    container->keeper.connection < 0)
		return 0;
	connected = connect_keeper(container, err);
	if (connected < 0 || (!connected && appoint_late(container, err) < 0))
		return -1;
	return keeper_start(&container->keeper, deadline_ms, err);
}

/*
 * The kernel gives a filter's listener out once, so the processes that are there already stay
 * without. The new keeper gets no root, since the workload has had time to rearrange it.
 */
void keeping_renew(struct container *container, const struct confinement *confinement)
{
	struct charge charge = charge_of(container);
	struct error err;

	if (charge.vital ||
	    !(confine_needs_listener(confinement) || confine_reports_denials(confinement)) ||
	    connect_keeper(container, &err) >= 0 || err.code != ESRCH)
		return;
	charge.confinement = confinement;
	charge.ward = &container->init.pidfd;
	if (keeper_replace(&charge, &container->keeper, &err) < 0)
		log_warning("the container's keeper has died, and is not replaced: %s", err.text);
}

int keeping_admit(struct container *container, const struct workload_options *options,
		  struct workload *workload, struct error *err)
{
	bool has_deadline = container->blueprint->hardening.deadline_ms;
	AUTO_CLOSE int listener = fd_take(&workload->denials);
	struct error ignored;
	int result;

	if (!has_deadline && listener < 0)
		return 0;
	result = connect_keeper(container, err);
	if (result > 0 && listener >= 0)
		result = keeper_listen(&container->keeper, listener,
				       options->denials_file ? *options->denials_file : -1, err);
	if (result >= 0 || err->code != ESRCH)
		return result < 0 ? -1 : 0;
	if (has_deadline) {
		container_signal(container, SIGKILL, true, &ignored);
		return fail_context(err, "cannot exec where no deadline holds");
	}

	/* Without a listener, the kernel refuses all that the keeper would have been asked. */
	log_debug("%s", err->text);
	return 0;
}

/* Without root, the container's root is the caller. */
static bool runs_as_caller(const struct container *container, const struct process *process)
{
	const struct blueprint *blueprint = container->blueprint;

	return process->user.uid == 0 &&
	       (!container->runtime->host.privileged ||
		(!blueprint->hardening.remap && !spec_namespace(&blueprint->spec, CLONE_NEWUSER)));
}

int keeping_connect_stdio(struct container *container, const struct process *process,
			  struct courier *courier, struct workload_options *options,
			  struct error *err)
{
	int hired;

	if (options->stdio || process->terminal || runs_as_caller(container, process))
		return 0;
	hired = courier_hire(container->dir, &container->summary.cgroup,
			     kernel_backend(container) != NULL, courier, err);
	if (hired > 0)
		options->stdio = courier->stdio;
	return hired < 0 ? -1 : 0;
}

const struct tally *keeping_peek(struct container *container)
{
	struct tally tally;
	struct error err;
	int connected = connect_keeper(container, &err);
	bool is_gone = connected < 0 && err.code == ESRCH;

	if (connected > 0)
		keeper_look(&container->keeper, &err);
	if (tally_read(container->dir, &tally, &err) <= 0)
		return NULL;
	tally.lapsed |= is_gone && !tally.ended;
	return arena_copy(container->runtime->arena, &tally, sizeof(tally));
}

const struct tally *container_tally(struct container *container)
{
	struct tally tally;
	struct error err;
	int found;

	if (container->tally)
		return container->tally;
	found = keeper_await_end(&container->keeper, container->dir, container_path(container),
				 &tally, &err);

	/* Else `delete` does it last. A job's may be a long way off, while its output is read. */
	if (container->transient)
		keeper_reap(&container->keeper);
	if (found < 0)
		log_warning("how the container ended is not known: %s", err.text);
	if (found <= 0)
		return NULL;
	tally.lapsed |= !tally.ended;
	return container->tally = arena_copy(container->runtime->arena, &tally, sizeof(tally));
}
