#include "workspace/waking.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/path.h"
#include "cgroup/subgroup.h"
#include "proxy/proxy.h"
#include "sandbox/job_config.h"
#include "sandbox/skeleton.h"
#include "workspace/covers.h"
#include "workspace/host_paths.h"
#include "workspace/obstacles.h"
#include "workspace/racks.h"
#include "workspace/upper.h"

#define INIT_PATH "/dev/.redoubt-init"

__asm__(".pushsection .rodata\n"
	"init_program:\n"
	".incbin \"libcontainer/workspace/init/redoubt-init\"\n"
	"init_program_end:\n"
	".popsection\n");
extern const char init_program[] __attribute__((visibility("hidden")));
extern const char init_program_end[] __attribute__((visibility("hidden")));

/*
 * It may be executed but not read, so the host's kernel makes it not dumpable from its first
 * moment. Another kernel must read it to load it.
 */
static int add_init(struct workspace *workspace, struct job_description *job, struct policy *policy,
		    struct error *err)
{
	struct arena *arena = &workspace->arena;
	const size_t size = (uintptr_t)init_program_end - (uintptr_t)init_program;
	const mode_t mode = policy->kernel.isolation == ISOLATION_HOST ? 0111 : 0555;
	struct node program = {"init", S_IFREG | mode,
			       arena_printf(arena, PACKAGE_VERSION " %zu", size),
			       .data = init_program, .size = size};
	const char *home = skeleton_provide(arena, &workspace->runtime.host,
					    &(struct nodes){&program, 1}, err);
	const char *source;

	if (!home)
		return -1;
	source = arena_printf(arena, "%s/init", home);
	*list_add(arena, &job->binds) = (struct job_bind){source, INIT_PATH, .as_stranger = true};
	policy->mounts.allow_read_only = strings_copy(arena, &policy->mounts.allow_read_only);
	strings_add(arena, &policy->mounts.allow_read_only, source);
	strings_add(arena, &job->args, INIT_PATH);
	return 0;
}

static struct job_layers find_layers(struct workspace *workspace, const char *path)
{
	struct arena *arena = &workspace->arena;
	struct job_layers layers = {0};

	FOR_EACH(layer, &workspace->record.basis.layers)
		list_add(arena, &layers)->path =
			rack_path(arena, &workspace->all, RACK_LAYERS, *layer);
	if (opened_has_mark(workspace, SAVED_FILES))
		layers.saved = arena_printf(arena, "%s/" SAVED_FILES, path);
	return layers;
}

static int configure(struct workspace *workspace, const struct job_layers *layers,
		     struct container_request *request, struct error *err)
{
	const struct workspace_record *record = &workspace->record;
	struct job_description job = record_describe_job(record);
	const struct host_access access = job_host_access(&workspace->arena, &job);
	struct policy policy = record->policy;
	AUTO_IMAGE struct image image = IMAGE_NONE;

	/* The workspace has pinned it. */
	if (job.image && image_open(&workspace->runtime.host,
				    &(struct image_request){job.image->digest, IMAGE_FETCH_NEVER},
				    &image, err) < 0)
		return -1;
	job.image = job.image ? &image : NULL;
	job.policy = &policy;
	job.binds = host_paths_binds(&workspace->arena, record);
	if (host_paths_check(record, err) < 0 || add_init(workspace, &job, &policy, err) < 0 ||
	    job_configure_with(&workspace->runtime, &job, layers, request->spec, request->policy,
			       err) < 0)
		return -1;
	if (record->cgroup)
		request->spec->platform.cgroups_path =
			arena_printf(&workspace->arena, "%s/%s", record->cgroup, workspace->id);

	/* A client of the service may name hosts later. */
	request->workload.has_proxy =
		proxy_is_needed(&access, &record->ports) || access.trusted.count;
	return 0;
}

/* No program has run yet. A bind has another device, and is not ours to give. */
static int give_work_directory(struct workspace *workspace, int root, struct error *err)
{
	const struct blueprint *blueprint = workspace->container.blueprint;
	const struct owner owner = job_owner(blueprint);
	const char *path = blueprint->spec.process->cwd;
	struct stat top;

	if (!blueprint->spec.process->user.uid)
		return 0;
	if (!path_below(path, JOB_WORK_DIRECTORY))
		path = JOB_WORK_DIRECTORY;
	for (; !text_equal(path, "/"); path = path_parent(&workspace->arena, path)) {
		AUTO_CLOSE int dir = inroot_open(root, path, O_PATH | O_DIRECTORY);
		struct stat status;

		if (dir < 0 || fstat(root, &top) < 0 || fstat(dir, &status) < 0 ||
		    (status.st_dev == top.st_dev &&
		     fchownat(dir, "", owner.uid, owner.gid, AT_EMPTY_PATH) < 0))
			return fail_errno(err, "give %s to the workspace's user", path);
	}
	return 0;
}

static int furnish(struct workspace *workspace, bool is_new, struct error *err)
{
	struct container *container = &workspace->container;
	AUTO_CLOSE int root = fd_take(&container->init.root);

	if (!container_blueprint(container, err) || job_put_node_preload(root, err) < 0 ||
	    (is_new && give_work_directory(workspace, root, err) < 0))
		return -1;
	if (subgroups_prepare(&container->summary.cgroup, container->init.pid, err) < 0)
		return -1;
	workspace->live = directory_open_or_make(workspace->live_path, 0700, err);
	if (workspace->live < 0 || opened_set_mark(workspace, MARK_AWAKE, true, err) < 0)
		return -1;
	return upper_hold(workspace, err);
}

struct attempt {
	const char *path; /* of the workspace on its rack */
	bool makes_workdir;
	struct spec *spec; /* of the last one; NULL if it failed before any mount was tried */
};

static int create_container(struct workspace *workspace, struct attempt *attempt, struct error *err)
{
	const struct job_layers layers = find_layers(workspace, attempt->path);
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct container_request request = {
		.id = workspace->id,
		.bundle = "/",
		.spec = arena_new(&workspace->arena, struct spec),
		.policy = arena_new(&workspace->arena, struct policy),
		.workload = {.stdio = (int[]){null, null, null},
			     .report_root = true,
			     .report_denials = true},
		.started_by_caller = true,
	};

	attempt->spec = NULL;
	if (null < 0)
		return fail_errno(err, "open /dev/null");
	if (configure(workspace, &layers, &request, err) < 0)
		return -1;
	attempt->spec = request.spec;
	if (!attempt->makes_workdir)
		request.spec->process->cwd = "/";
	return container_create(&workspace->runtime, &request, &workspace->container, err);
}

/* It has had its working directory made, and may since have put anything in its place. */
static int create_from_saved(struct workspace *workspace, const char *path, struct error *err)
{
	struct attempt attempt = {path};

	if (create_container(workspace, &attempt, err) == 0)
		return 0;
	return attempt.spec && obstacles_move_aside(workspace, attempt.spec)
		       ? create_container(workspace, &attempt, err)
		       : -1;
}

/* Takes the mildest step that could make the next attempt succeed, if one is left. */
static bool make_way(struct workspace *workspace, struct attempt *attempt)
{
	if (!attempt->spec || !workspace->record.basis.layers.count)
		return false;
	if (attempt->makes_workdir && snapshot_blocks(workspace, attempt->spec->process->cwd)) {
		attempt->makes_workdir = false;
		return true;
	}
	return covers_put(workspace, attempt->spec, false) ||
	       covers_put(workspace, attempt->spec, true);
}

static int create_anew(struct workspace *workspace, const char *path, struct error *err)
{
	struct attempt attempt = {path, .makes_workdir = true};

	while (create_container(workspace, &attempt, err) < 0)
		if (!make_way(workspace, &attempt))
			return -1;
	return 0;
}

int workspace_wake(struct workspace *workspace, const char *path, struct error *err)
{
	const bool is_saved = opened_has_mark(workspace, SAVED_FILES);

	if (opened_has_mark(workspace, MARK_AWAKE))
		log_warning("workspace %s was never put away, as after a power cut: it has lost "
			    "the files written since it last woke",
			    workspace->id);
	fd_close(&workspace->live);
	if ((is_saved ? create_from_saved : create_anew)(workspace, path, err) < 0 ||
	    furnish(workspace, !is_saved && !workspace->record.basis.layers.count, err) < 0)
		return -1;
	return container_start(&workspace->container, err);
}
