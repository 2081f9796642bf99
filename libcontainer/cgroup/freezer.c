#include "cgroup/freezer.h"

#include <sched.h>

#include "base/clock.h"
#include "base/file.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/descendants.h"

/* On a hybrid host, engines look at v1's. */
static const struct cgroup_directory *freezer_of(const struct cgroup *cgroup)
{
	return cgroup_directory(cgroup, "freezer") ?: cgroup_directory(cgroup, NULL);
}

static const char *state_file(const struct cgroup_directory *freezer)
{
	return freezer->controllers ? "freezer.state" : "cgroup.freeze";
}

static const char *state_word(const struct cgroup_directory *freezer, bool frozen)
{
	if (freezer->controllers)
		return frozen ? "FROZEN" : "THAWED";
	return frozen ? "1" : "0";
}

int freezer_is_frozen(const struct cgroup *cgroup, struct error *err)
{
	const struct cgroup_directory *freezer = freezer_of(cgroup);
	AUTO_FREE struct arena arena = {0};
	const char *state;

	if (!freezer)
		return 0;
	state = control_read(&arena, freezer->path, state_file(freezer), err);
	if (!state)
		return control_is_gone(err->code) ? 0 : -1;
	return !text_equal(state, state_word(freezer, false));
}

/* v1 announces nothing, and a task that it missed is tried again only by another write. */
static int await_frozen_v1(const char *directory, uint64_t deadline, struct error *err)
{
	while (clock_now() < deadline) {
		AUTO_FREE struct arena arena = {0};
		const char *state = control_read(&arena, directory, "freezer.state", err);

		if (!state)
			return -1;
		if (text_equal(state, "FROZEN"))
			return 0;
		if (control_write(directory, "freezer.state", "FROZEN", err) < 0)
			return -1;
		sched_yield();
	}
	return fail_code(err, ETIMEDOUT, "timed out waiting for %s", directory);
}

int freezer_set(const struct cgroup *cgroup, bool frozen, struct error *err)
{
	const struct cgroup_directory *freezer = freezer_of(cgroup);
	uint64_t deadline = deadline_after(CONTROL_PATIENCE_NS);
	struct error ignored;

	if (!freezer)
		return fail_code(err, EOPNOTSUPP, "the container has no cgroup that can be frozen");
	if (control_write(freezer->path, state_file(freezer), state_word(freezer, frozen), err) < 0)
		return -1;
	if (!frozen)
		return 0;
	if ((freezer->controllers
		     ? await_frozen_v1(freezer->path, deadline, err)
		     : control_await_event(freezer->path, "frozen", 1, deadline, err)) == 0)
		return 0;
	control_write(freezer->path, state_file(freezer), state_word(freezer, false), &ignored);
	return fail_context(err, "unable to freeze");
}

static int thaw_v1(int dir, void *unused, struct error *err)
{
	(void)unused;
	return file_write(dir, "freezer.state", "THAWED", err);
}

int freezer_thaw_all(const struct cgroup *cgroup, struct error *err)
{
	const struct cgroup_directory *freezer = freezer_of(cgroup);

	if (!freezer)
		return 0;
	if (freezer->controllers)
		return descendants_visit(freezer->path, thaw_v1, NULL, err);

	/* v2 lets a frozen process die, so there only the state that others read matters. */
	return freezer_set(cgroup, false, err) == 0 || control_is_gone(err->code) ? 0 : -1;
}

int cgroup_is_frozen(const struct cgroup *cgroup, struct error *err)
{
	int frozen = freezer_is_frozen(cgroup, err);
	int claim = frozen > 0 ? claim_check(cgroup, err) : CLAIM_OURS;

	if (claim < 0)
		return -1;
	return claim == CLAIM_OURS ? frozen : 0;
}

int cgroup_set_frozen(const struct cgroup *cgroup, bool frozen, struct error *err)
{
	return claim_require(cgroup, err) < 0 ? -1 : freezer_set(cgroup, frozen, err);
}
