/* A job's scratch space, as its watcher reaches it from outside. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/path.h"
#include "copy/below.h"
#include "sandbox/job_config.h"
#include "sandbox/job_state.h"

static const char *const scratch_paths[SCRATCH_PLACES] = {
	[SCRATCH_WORK] = JOB_WORK_DIRECTORY,
	[SCRATCH_TMP] = "/tmp",
};

static bool has_valid_parts(const char *path)
{
	AUTO_FREE struct arena arena = {0};
	struct strings parts = text_split(&arena, path, "/");

	FOR_EACH(part, &parts)
		if (strlen(*part) > NAME_MAX || text_equal(*part, ".."))
			return false;
	return parts.count && parts.count <= JOB_DEEPEST_NAME && strlen(path) < PATH_MAX;
}

bool job_name_is_valid(const char *name)
{
	return name[0] != '/' && has_valid_parts(name) && !text_ends_with(name, "/") &&
	       !text_equal(path_name(name), ".");
}

/* Which scratch directory holds the path, or -1. *rest is "." for the directory itself. */
static int locate(struct arena *arena, const char *path, const char **rest)
{
	const char *absolute = path_absolute(arena, JOB_WORK_DIRECTORY, path);

	for (int place = 0; place < SCRATCH_PLACES && has_valid_parts(path); place++) {
		*rest = path_below(absolute, scratch_paths[place]);
		if (*rest) {
			*rest += **rest == '/';
			*rest = **rest ? *rest : ".";
			return place;
		}
	}
	return -1;
}

bool job_path_is_valid(const char *path)
{
	AUTO_FREE struct arena arena = {0};
	const char *rest;

	return locate(&arena, path, &rest) >= 0;
}

/* The descriptor stays the job's. */
static int scratch_holding(struct job *job, const char *path, const char **rest, struct error *err)
{
	int place = locate(job->arena, path, rest);

	if (place < 0)
		return fail(err, "not a path below /work or /tmp");
	if (job->scratch[place] < 0)
		return fail(err, "%s is a bind, and not scratch space", scratch_paths[place]);
	return job->scratch[place];
}

static bool is_bound(const struct job *job, const char *path)
{
	FOR_EACH(point, &job->mount_points)
		if (path_below(path, *point))
			return true;
	return false;
}

static int give_directory(struct job *job, const char *path, struct error *err)
{
	const char *rest;
	int place = locate(job->arena, path, &rest);
	AUTO_CLOSE int dir = -1;

	if (place < 0 || is_bound(job, path))
		return 0;
	dir = below_make_directory(job->scratch[place], rest, job->owner, err);
	return dir < 0 ? fail_context(err, "give %s to the job", path) : 0;
}

/* A bind's destination may be a link, as /var/tmp is, so its name does not say where it landed. */
static bool is_a_binds_source(int dir, const struct job_description *description)
{
	struct stat status;
	struct stat source;

	FOR_EACH(bind, &description->binds)
		if (fstat(dir, &status) < 0 || stat(bind->source, &source) < 0 ||
		    is_same_inode(&status, &source))
			return true;
	return false;
}

int job_open_scratch(struct job *job, const struct job_description *description, struct error *err)
{
	AUTO_CLOSE int root = fd_take(&job->container.init.root);

	FOR_EACH(bind, &description->binds)
		strings_add(job->arena, &job->mount_points,
			    path_absolute(job->arena, "/", bind->destination));
	for (int place = 0; place < SCRATCH_PLACES; place++) {
		if (is_bound(job, scratch_paths[place]))
			continue;
		/* Through a link, a root file system could name a bind of the host's instead. */
		job->scratch[place] =
			open_resolving(root, scratch_paths[place], O_RDONLY | O_DIRECTORY, 0,
				       RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
		if (job->scratch[place] < 0)
			return fail_errno(err, "open the job's %s", scratch_paths[place]);
		if (is_a_binds_source(job->scratch[place], description)) {
			fd_close(&job->scratch[place]);
			strings_add(job->arena, &job->mount_points, scratch_paths[place]);
		}
	}
	job->execution.scratch =
		job->scratch[job->scratch[SCRATCH_WORK] < 0 ? SCRATCH_TMP : SCRATCH_WORK];
	job->owner = job_owner(job->container.blueprint);
	if ((job_needs_node_preload(description) && job_put_node_preload(root, err) < 0) ||
	    give_directory(job, JOB_WORK_DIRECTORY, err) < 0)
		return -1;
	return give_directory(job, job->container.blueprint->spec.process->cwd, err);
}

/* ENOSPC alone does not say what there was too much of. */
static int fail_to_stock(struct job *job, struct error *err)
{
	struct error cause = *err;

	if (cause.code != ENOSPC)
		return -1;
	execution_check_scratch(&job->execution);
	return fail_code(err, ENOSPC, "%s%s", cause.text,
			 job->execution.scratch_had_too_many_files
				 ? " (too many files: scratch space has one inode for each 4 KiB)"
				 : "");
}

/* Returns the directory that the path's last part goes into. */
static int make_parent(struct job *job, const char *path, const char **name, struct error *err)
{
	const char *rest;
	int scratch = scratch_holding(job, path, &rest, err);

	if (scratch < 0)
		return -1;
	*name = path_name(rest);
	return below_make_directory(scratch, path_parent(job->arena, rest), job->owner, err);
}

static int put_file(struct job *job, const char *path, const void *data, size_t size, mode_t mode,
		    struct error *err)
{
	const char *name = NULL;
	AUTO_CLOSE int dir = make_parent(job, path, &name, err);

	/* The program has not run yet, so the names in scratch space can be trusted. */
	if (dir < 0 || file_replace(dir, name, data, size, mode, err) < 0)
		return -1;
	return fchownat(dir, name, job->owner.uid, job->owner.gid, AT_SYMLINK_NOFOLLOW) < 0
		       ? fail_errno(err, "chown")
		       : 0;
}

int job_put_file(struct job *job, const char *name, const void *data, size_t size, bool executable,
		 struct error *err)
{
	if (!job_name_is_valid(name))
		return fail(err, "\"%s\" is not the name of a file below /work", name);
	if (put_file(job, name, data, size, executable ? 0755 : 0644, err) == 0)
		return 0;
	error_prefix(err, "%s", name);
	return fail_to_stock(job, err);
}

static int open_in_scratch(struct job *job, const char *path, struct error *err)
{
	const char *rest;
	int scratch = scratch_holding(job, path, &rest, err);

	return scratch < 0 ? -1 : below_open_readable(scratch, rest, err);
}

/* A file that was bound leaves an empty one, which must not come out in place of the original. */
void job_remove_mount_points(struct job *job)
{
	FOR_EACH(point, &job->mount_points) {
		struct error elsewhere;
		AUTO_CLOSE int dir =
			open_in_scratch(job, path_parent(job->arena, *point), &elsewhere);

		if (dir >= 0)
			unlinkat(dir, path_name(*point), 0);
	}
}

int job_get_file(struct job *job, const char *name, size_t limit, struct text *out,
		 struct error *err)
{
	AUTO_CLOSE int fd = -1;

	if (!job_name_is_valid(name))
		return fail(err, "\"%s\" is not the name of a file below /work", name);
	fd = open_in_scratch(job, name, err);
	if (fd >= 0 && entry_is_directory(fd, ""))
		return fail(err, "%s: a directory", name);
	if (fd < 0 || file_read_fd(fd, limit, out, err) < 0)
		return fail_context(err, "%s", name);
	return 0;
}

#define LEFT_OUT "\"%s\" is %s, and was not copied"

static void warn_of_omission(void *job, const char *path, const char *what)
{
	(void)job;
	log_warning(LEFT_OUT, path, what);
}

int job_copy_in(struct job *job, const char *source, const char *path, struct error *err)
{
	struct copy copy = {COPY_PLAIN, job->owner, job->execution.limits.scratch_bytes,
			    JOB_DEEPEST_COPY, .left_out = warn_of_omission};
	struct placing target = {.is_directory = path_names_directory(path)};
	AUTO_CLOSE int from = open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	AUTO_CLOSE int dir = -1;

	if (from < 0)
		return fail_errno(err, "open");
	target.dir = dir = make_parent(job, path, &target.name, err);
	if (dir < 0)
		return fail_to_stock(job, err);
	if (is_bound(job, path_absolute(job->arena, JOB_WORK_DIRECTORY, path)))
		return fail(err, "%s is a bind, and not scratch space", path);
	if (copy_to_place(&copy, from, entry_is_directory(from, "") ? NULL : path_name(source),
			  &target, err) < 0)
		return fail_to_stock(job, err);
	return 0;
}

int job_inherit_work(struct job *job, struct job *earlier, struct error *err)
{
	struct copy copy = {COPY_PLAIN, job->owner, job->execution.limits.scratch_bytes,
			    JOB_DEEPEST_COPY, .skips_mounts = true};
	const char *rest;
	int from = scratch_holding(earlier, JOB_WORK_DIRECTORY, &rest, err);
	int to = from < 0 ? -1 : scratch_holding(job, JOB_WORK_DIRECTORY, &rest, err);

	return to < 0 || copy_contents(&copy, from, to, err) < 0 ? fail_to_stock(job, err) : 0;
}

/* A warning that is written at once could wait for a reader who has stalled. */
static void hold_omission(void *context, const char *path, const char *what)
{
	AUTO_FREE struct arena arena = {0};
	const char *line = arena_printf(&arena, "redoubt: " LEFT_OUT, path, what);
	struct job *job = context;

	streams_add_line(&job->execution.streams, STREAM_ERRORS, text_printable(&arena, line));
}

/* The job decides what kind of file it leaves, so that must not decide where the copy lands. */
int job_copy_out(struct job *job, const char *path, const struct job_target *target,
		 struct error *err)
{
	struct copy copy = {COPY_PLAIN,
			    OWNER_CALLER,
			    job->execution.limits.scratch_bytes,
			    JOB_DEEPEST_COPY,
			    .goes_on = true,
			    .left_out = hold_omission,
			    .context = job,
			    .spared = target->spared,
			    .bytes = job->bytes_copied_out};
	const char *absolute = path_absolute(job->arena, JOB_WORK_DIRECTORY, path);
	bool contents =
		path_names_directory(path) || text_equal(path_parent(job->arena, absolute), "/");
	AUTO_CLOSE int from = open_in_scratch(job, path, err);
	int result;

	if (is_bound(job, absolute))
		return fail(err, "%s is a bind, and not scratch space", path);
	if (from < 0)
		return -1;
	if (contents && !entry_is_directory(from, ""))
		return fail_code(err, ENOTDIR, "not a directory");
	result = target->place.name
			 ? copy_to_place(&copy, from, contents ? NULL : path_name(absolute),
					 &target->place, err)
			 : copy_as(&copy, from, target->place.dir, path_name(absolute), err);
	job->bytes_copied_out = copy.bytes;
	return result;
}
