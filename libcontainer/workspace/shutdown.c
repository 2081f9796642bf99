#include "workspace/shutdown.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "cgroup/bus.h"
#include "workspace/upper.h"

#define TIME_TO_SAVE_US ((int64_t)10 * 60 * 1000 * 1000)

/* Our pids mean something to it only if it is pid 1 of this namespace. */
static bool systemd_is_init(struct arena *arena)
{
	struct text name = {.arena = arena};
	struct error ignored;

	return file_read(AT_FDCWD, "/proc/1/comm", 64, &name, &ignored) == 0 &&
	       text_equal(text_string(&name), "systemd\n") &&
	       access("/run/systemd/system", F_OK) == 0;
}

static int start_scope(struct workspace *workspace, pid_t steward, struct error *err)
{
	struct arena *arena = &workspace->arena;
	struct unit_properties properties = {.arena = arena};
	const char *needed[] = {workspace->all.store, upper_mount_point(workspace)};
	AUTO_BUS struct bus bus = {0};

	unit_add_text(&properties, "Description", "redoubt workspace");
	unit_add_text(&properties, "CollectMode", "inactive-or-failed");
	unit_add_number(&properties, "TimeoutStopUSec", "t", TIME_TO_SAVE_US);
	unit_add_number(&properties, "PIDs", "au", steward);
	*list_add(arena, &properties) = (struct unit_property){
		"RequiresMountsFor", "as", .texts = {needed, ARRAY_SIZE(needed)}};
	if (bus_open(&bus, false, err) < 0)
		return -1;

	/* The scope of an earlier steward may not have been forgotten yet. */
	return bus_start_unit(
		&bus, arena_printf(arena, "redoubt-workspace-%s-%d.scope", workspace->id, steward),
		&properties, err);
}

/* A child makes the call, so that the steward's memory holds nothing of libsystemd's. */
void shutdown_ask_for_notice(struct workspace *workspace)
{
	const pid_t steward = getpid();
	struct error ignored;
	pid_t child;

	if (!workspace->runtime.host.privileged || !systemd_is_init(&workspace->arena))
		return;
	child = fork();
	if (child == 0)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != steward ||
		      start_scope(workspace, steward, &ignored) < 0);
	if (child > 0)
		process_reap(child);
}
