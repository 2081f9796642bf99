#include "workspace/entering.h"

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "proxy/proxy.h"
#include "sandbox/job_config.h"
#include "workspace/life.h"
#include "workspace/racks.h"
#include "workspace/steward.h"
#include "workspace/tidying.h"
#include "workspace/upper.h"
#include "workspace/waking.h"

int workspace_open_network(struct workspace *workspace, struct error *err)
{
	struct container *container = &workspace->container;
	AUTO_CLOSE int network = fd_take(&container->init.network);

	if (network < 0)
		network = loopback_open_namespace(container->summary.pid, err);
	if (network >= 0 && process_await_end(container->init.pidfd, 0) != 0)
		return fail_code(err, ESRCH, "the workspace's processes have just ended");
	return fd_take(&network);
}

/* A port that another has taken while it was put away must not keep a user from the files. */
static struct published_ports listen_again(struct workspace *workspace)
{
	struct published_ports listening = {0};

	FOR_EACH(port, &workspace->record.ports) {
		struct error err;

		if (ports_listen(&(struct published_ports){port, 1}, &err) < 0)
			log_warning("port %u is not published until the workspace next wakes: %s",
				    port->port, err.text);
		else
			*list_add(&workspace->arena, &listening) = *port;
	}
	return listening;
}

static int provide_proxy(struct workspace *workspace, struct error *err)
{
	const struct job_description job = record_describe_job(&workspace->record);
	struct proxy_request request = {
		.host = &workspace->runtime.host,
		.cgroup = &workspace->container.summary.cgroup,
		.dir = workspace->live,
		.path = workspace->live_path,
		.init = workspace->container.init.pidfd,
		.access = job_host_access(&workspace->arena, &job),
	};
	struct proxy_report report;
	AUTO_CLOSE int network = -1;
	AUTO_CLOSE int proxy = -1;

	if (!proxy_is_needed(&request.access, &workspace->record.ports))
		return 0;
	if (ledger_read(&workspace->arena, workspace->live, UINT64_MAX, &report, err) < 0 ||
	    report.running)
		return report.running ? 0 : -1;
	request.network = network = workspace_open_network(workspace, err);
	if (network < 0)
		return -1;
	request.ports = listen_again(workspace);
	proxy = proxy_start(&request, err);
	ports_close(&workspace->record.ports);
	return proxy < 0 ? -1 : 0;
}

int workspace_staff(struct workspace *workspace, struct error *err)
{
	if (upper_provide_holder(workspace, err) < 0 || provide_proxy(workspace, err) < 0)
		return -1;
	return steward_appoint(workspace, err);
}

int workspace_mend(struct workspace *workspace, struct error *err)
{
	int status = opened_look(workspace, err);
	bool is_paused = opened_has_mark(workspace, MARK_PAUSED);
	struct error ignored;

	if (status < 0)
		return -1;
	upper_drop_draft(workspace, &ignored);
	if (!status_is_awake(status))
		return life_put_away(workspace, err);
	if (is_paused != (status == CONTAINER_PAUSED) &&
	    life_set_frozen(workspace, is_paused, err) < 0)
		return -1;
	return workspace_staff(workspace, err) < 0 ? -1 : 1;
}

static int wake(struct workspace *workspace, struct error *err)
{
	const char *path =
		rack_path(&workspace->arena, &workspace->all, RACK_WORKSPACES, workspace->id);
	struct error later;

	if (workspace_wake(workspace, path, err) == 0 && workspace_staff(workspace, err) == 0)
		return 0;

	/* No program has run, so what was saved is all that there is. */
	if (life_end(workspace, &later) < 0 ||
	    opened_set_mark(workspace, MARK_AWAKE, false, &later) < 0)
		log_warning("%s", later.text);
	return fail_context(err, "wake workspace %s", workspace->id);
}

static int make_ready(struct workspace *workspace, enum need need, struct error *err)
{
	int awake;

	if (opened_lock(workspace, true, err) < 0 || opened_read_record(workspace, err) < 0)
		return -1;
	if (need == NEED_RUNNING && opened_has_mark(workspace, MARK_PAUSED))
		return fail_code(err, WORKSPACE_IS_PAUSED,
				 "workspace %s is paused; resume it first", workspace->id);
	awake = workspace_mend(workspace, err);
	if (awake < 0)
		return -1;
	return awake || need == NEED_AS_IT_IS ? 0 : wake(workspace, err);
}

struct workspace *workspace_enter(const struct workspaces *all, const char *id, enum need need,
				  struct error *err)
{
	struct workspace *workspace;

	tidy_leftovers(all);
	workspace = opened_find(all, id, err);
	if (workspace && make_ready(workspace, need, err) < 0)
		opened_close(&workspace);
	return workspace;
}
