#include "survey/observe.h"

#include <elf.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "cgroup/control.h"
#include "cgroup/hierarchy.h"
#include "container/engine_name.h"
#include "layer/engine.h"
#include "policy/engines.h"
#include "spec/mount_options.h"

#define MAX_MOUNT_TABLE (64 * MIB)
#define MAX_TRIED_BINDS 256

/* An image can carry annotations, so they count only under the engines that write them. */
void observe_names(struct arena *arena, const struct subject *subject, const struct spec *spec,
		   struct finding *finding)
{
	const char *id = subject->running->id;

	if (text_equal(finding->engine, "podman") &&
	    text_equal(pairs_get(&spec->annotations, "io.container.manager"), "cri-o"))
		finding->engine = "crio";
	if (text_equal(finding->engine, "kubernetes") || text_equal(finding->engine, "crio"))
		finding->pod = engine_pod_name(arena, spec);
	if (finding->pod)
		finding->name = engine_annotated_name(arena, spec);
	else if (text_equal(finding->engine, "containerd"))
		finding->name = engine_annotated_name(arena, spec) ?: finding->name;
	else
		finding->name = engine_recorded_name(arena, spec, id) ?: finding->name;
}

/* The host then sees the threads of that kernel, and not the workload's. */
static bool has_own_kernel(const struct subject *subject)
{
	const char *runtime = subject->running->runtime ?: "";

	return strstr(runtime, "runsc") || strstr(runtime, "kata") || text_equal(runtime, "krun") ||
	       (subject->current && subject->current->kernel.isolation != ISOLATION_HOST);
}

/* A container may have moved its first process down, as systemd does. Its own cgroup has its id. */
static const char *own_cgroup(struct arena *arena, const char *path, const char *id)
{
	for (const char *at = path; (at = strstr(at, id)); at++) {
		const char *end = text_after(at + strlen(id), ".scope") ?: at + strlen(id);

		if (at > path && strchr("/-:", at[-1]) && (!*end || *end == '/'))
			return arena_copy(arena, path, (size_t)(end - path));
	}
	return NULL;
}

static struct optional_u64 read_count(const char *directory, const char *file)
{
	struct optional_u64 count = {0};
	struct error absent;

	count.set = control_read_number(directory, file, NULL, &count.value, &absent) == 0;
	return count;
}

void observe_processes(struct arena *arena, const struct subject *subject, struct finding *finding)
{
	const struct running *running = subject->running;
	struct pairs memberships = {0};
	struct error unseen;
	const struct mount_table *mounts = host_mounts(&subject->runtime->host, &unseen);

	if (mounts && running->pid && !has_own_kernel(subject))
		hierarchy_memberships(arena, running->pid, &memberships, &unseen);
	FOR_EACH(membership, &memberships) {
		const struct pair own = {membership->key,
					 own_cgroup(arena, membership->value, running->id)};
		struct cgroup_directory directory = {0};

		if (finding->processes.set || !own.value ||
		    !hierarchy_locate(arena, mounts, &own, &directory))
			continue;
		finding->processes = read_count(directory.path, "pids.current");
		finding->peak_processes = read_count(directory.path, "pids.peak");
	}
	if (!finding->processes.set)
		strings_add(
			arena, &finding->unknown,
			"how many processes it has, since no cgroup of the host counts just those");
	else if (!finding->peak_processes.set)
		strings_add(arena, &finding->unknown,
			    "the most processes that it has had, which Linux counts from 6.1 on");
}

bool observe_32bit(struct arena *arena, const struct subject *subject)
{
	AUTO_CLOSE int program = open(arena_printf(arena, "/proc/%d/exe", subject->running->pid),
				      O_RDONLY | O_NOATIME | O_CLOEXEC);
	unsigned char header[EI_NIDENT];

	return program >= 0 && read(program, header, sizeof(header)) == sizeof(header) &&
	       header[EI_CLASS] == ELFCLASS32;
}

/* Under a read-only root of ours, all that can have been written is the scratch space. */
static void add_scratch_space(struct arena *arena, const struct policy *policy,
			      struct writes *writes)
{
	FOR_EACH(path, &policy->scratch.paths)
		list_add(arena, &writes->places)->path = *path;
	FOR_EACH(path, &policy->scratch.extra_paths)
		list_add(arena, &writes->places)->path = *path;
}

/* A rootless engine mounts its containers' roots only in a namespace of its own. */
static int read_engines_mounts(struct arena *arena, const struct running *running,
			       struct mount_table *table, struct error *err)
{
	struct text text = {.arena = arena};

	if (file_read(AT_FDCWD,
		      arena_printf(arena, "/proc/%s/mountinfo", running->supervisor ?: "self"),
		      MAX_MOUNT_TABLE, &text, err) < 0)
		return -1;
	return text.length ? mount_table_parse(arena, text.data, table, err)
			   : fail(err, "it has ended");
}

static int find_layer(struct arena *arena, const struct subject *subject, const struct spec *spec,
		      struct engine_layer *layer, struct error *err)
{
	struct host engines = {.arena = arena};
	const struct mount_entry *top = NULL;
	char rootfs[PATH_MAX];

	if (!realpath(spec->root.path, rootfs))
		return fail_errno(err, "look at %s", spec->root.path);
	if (read_engines_mounts(arena, subject->running, &engines.mounts, err) < 0)
		return -1;
	FOR_EACH(mount, &engines.mounts)
		if (text_equal(mount->point, rootfs))
			top = mount;
	if (top && engine_layer_find(arena, &engines, spec, subject->running->bundle, rootfs,
				     top->id, layer, err) < 0)
		return -1;
	if (top && layer->has_view && !subject->current)
		return fail(err, "a policy of redoubt's holds them");
	return top && layer->overlay && layer->overlay->upper
		       ? 0
		       : fail(err, "its root is no overlay of the kernel's");
}

/* The engine or the runtime makes a working directory that the image lacks. */
static bool is_as_it_was_made(const char *upper, const char *path)
{
	AUTO_CLOSE int top = open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int dir = top < 0 ? -1
				     : open_resolving(top, path, O_PATH | O_DIRECTORY, 0,
						      RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	struct statx status;

	return dir >= 0 && statx(dir, "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &status) == 0 &&
	       status.stx_mtime.tv_sec == status.stx_btime.tv_sec &&
	       status.stx_mtime.tv_nsec == status.stx_btime.tv_nsec;
}

int observe_writes(struct arena *arena, const struct subject *subject, struct writes *writes,
		   struct error *err)
{
	const char *runtime = subject->running->runtime ?: "";
	struct writes_search search = {0};
	struct engine_layer layer;
	struct spec spec;

	if (spec_load(arena, subject->running->bundle, &spec, err) < 0)
		return -1;
	if (spec.root.readonly)
		return 0;
	if (subject->current && subject->current->rootfs == ROOTFS_READ_ONLY) {
		add_scratch_space(arena, subject->current, writes);
		return 0;
	}
	if ((subject->current && subject->current->rootfs == ROOTFS_EPHEMERAL) ||
	    strstr(runtime, "runsc"))
		return fail(err, "%s keeps them out of the engine's layer", runtime);
	if (find_layer(arena, subject, &spec, &layer, err) < 0)
		return -1;
	search.tree = layer.overlay->upper;
	search.lower = layer.overlay->lower;
	FOR_EACH(mount, &spec.mounts)
		strings_add(arena, &search.passed_over, mount->destination);
	if (layer.is_podmans)
		strings_add(arena, &search.passed_over, "/etc/mtab"); /* a link that Podman makes */
	if (spec.process && is_as_it_was_made(search.tree, spec.process->cwd))
		strings_add(arena, &search.passed_over,
			    path_absolute(arena, "/", spec.process->cwd));
	return writes_find(arena, &search, writes, err);
}

/*
 * Plans the container with a remap and no other layer, so that no refusal hides what the remap
 * would say. It has no namespace or cgroup of the running one's, and of the binds only `bind`.
 */
static int try_remap(struct arena *arena, const struct subject *subject, struct spec spec,
		     const struct mount *bind, struct changes *changes, struct error *err)
{
	struct policy remap = {.name = "persistent", .remap = true};
	struct process process = *spec.process;
	const struct container_request request = {
		.id = arena_printf(arena, "explain-%d", getpid()),
		.bundle = subject->running->bundle,
		.spec = &spec,
		.policy = &remap,
	};
	const struct platform running = spec.platform;

	spec = (struct spec){.root = spec.root, .process = &process};
	process.apparmor_profile = process.selinux_label = NULL;
	FOR_EACH(entry, &running.namespaces)
		list_add(arena, &spec.platform.namespaces)->type = entry->type;
	if (bind)
		*list_add(arena, &spec.mounts) = *bind;
	if (bind && mount_options_parse(arena, bind).flags.set & MS_RDONLY)
		strings_add(arena, &spec.mounts.items->options, "rro");
	return container_explain(subject->runtime, &request, &(struct hardening){0}, changes, err);
}

/* What the plan with a bind says, and that without does not. */
static void add_notes(struct arena *arena, const struct changes *with,
		      const struct changes *without, struct strings *notes)
{
	for (size_t i = without->count; i < with->count; i++)
		strings_add(arena, notes, with->items[i].text);
}

void observe_volumes(struct arena *arena, const struct subject *subject, struct misfit *misfit,
		     struct strings *notes)
{
	struct changes bare, changes;
	size_t tried = 0;
	struct error err;
	struct spec spec;

	if (!subject->runtime->host.privileged ||
	    spec_load(arena, subject->running->bundle, &spec, &err) < 0 || !spec.process ||
	    spec_namespace(&spec, CLONE_NEWUSER))
		return;
	if (try_remap(arena, subject, spec, NULL, &bare, &err) < 0) {
		*list_add(arena, &misfit->obstacles) = (struct obstacle){
			OBSTACLE_UNKNOWN,
			arena_printf(arena, "its root cannot be remapped here: %s", err.text)};
		return;
	}
	FOR_EACH(mount, &spec.mounts) {
		if (!mount_options_parse(arena, mount).bind)
			continue;
		if (++tried > MAX_TRIED_BINDS) {
			*list_add(arena, &misfit->obstacles) = (struct obstacle){
				OBSTACLE_UNKNOWN, "it has more binds than were tried"};
			return;
		}
		if (try_remap(arena, subject, spec, mount, &changes, &err) < 0)
			*list_add(arena, &misfit->obstacles) = (struct obstacle){
				OBSTACLE_VOLUME,
				arena_strdup(arena,
					     text_after(err.text, "mounts[0]: ") ?: err.text),
				mount->destination};
		else if (engine_mount_kind(arena, mount, subject->running->bundle) != ENGINE_FILE &&
			 !text_equal(mount->destination, "/dev/shm"))
			add_notes(arena, &changes, &bare, notes);
	}
}
