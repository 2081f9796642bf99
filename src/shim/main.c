/*
 * containerd-shim-redoubt[-POLICY]-v2, which containerd starts for the runtime
 * io.containerd.redoubt[-POLICY].v2. It is no shim, but a front to the stock one.
 *
 * That shim runs the "runc" on its PATH. So it gets a PATH of one directory, where "runc" is a
 * link back to this program, which under that name becomes redoubt[-POLICY]:
 *
 *     containerd -> this program -> containerd-shim-runc-v2 -> this program -> redoubt-POLICY
 *
 * After a shim's crash containerd starts this program again to clean up, so that call takes the
 * same way. Should the link vanish, the shim finds no runtime at all rather than the real runc.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

#define STOCK_SHIM "containerd-shim-runc-v2"
#define STOCK_RUNTIME "runc"
#define NAME_PREFIX "containerd-shim-"
#define NAME_SUFFIX "-v2"
#define LINKS "/run/redoubt-shim"

/* These pass through the stock shim, from this program's first role to its second. */
#define RUNTIME_VARIABLE "REDOUBT_SHIM_RUNTIME"
#define PATH_VARIABLE "REDOUBT_SHIM_PATH"

static int become(struct arena *arena, const char *program, char **argv, struct error *err)
{
	argv[0] = arena_strdup(arena, program);
	execv(program, argv);
	return fail_errno(err, "run %s", program);
}

static int become_runtime(struct arena *arena, char **argv, struct error *err)
{
	const char *runtime = getenv(RUNTIME_VARIABLE);
	const char *path = getenv(PATH_VARIABLE);

	if (!runtime || !path)
		return fail(err, "only containerd's shim may use this link");
	runtime = arena_strdup(arena, runtime);
	if (setenv("PATH", path, 1) < 0 || unsetenv(RUNTIME_VARIABLE) < 0 ||
	    unsetenv(PATH_VARIABLE) < 0)
		return fail_errno(err, "set the environment");
	return become(arena, runtime, argv, err);
}

/* The program beside this one that its name stands for. */
static const char *find_runtime(struct arena *arena, const char *self, const char *name,
				struct error *err)
{
	const char *rest = text_after(name, NAME_PREFIX);
	const char *runtime;

	if (!rest || !text_after(rest, "redoubt-") || !text_ends_with(rest, NAME_SUFFIX)) {
		error_set(err, EINVAL,
			  "the name must be " NAME_PREFIX "redoubt[-POLICY]" NAME_SUFFIX);
		return NULL;
	}
	runtime = path_absolute(arena, path_parent(arena, self),
				arena_copy(arena, rest, strlen(rest) - strlen(NAME_SUFFIX)));
	if (access(runtime, X_OK) < 0) {
		error_set_errno(err, "%s", runtime);
		return NULL;
	}
	return runtime;
}

/* Looks where containerd would: on its PATH, then beside it. */
static const char *find_stock_shim(struct arena *arena, const char *path, char **argv,
				   struct error *err)
{
	struct strings directories = text_split(arena, path, ":");

	for (; *argv; argv++)
		if (text_equal(*argv, "-publish-binary") && argv[1])
			strings_add(arena, &directories, path_parent(arena, argv[1]));
	FOR_EACH(directory, &directories) {
		const char *shim = arena_printf(arena, "%s/" STOCK_SHIM, *directory);

		if (*shim == '/' && access(shim, X_OK) == 0)
			return shim;
	}
	error_set(err, ENOENT, STOCK_SHIM " is neither on the PATH nor beside containerd");
	return NULL;
}

/* Each installation has a directory of its own, so a link never has to be replaced. */
static const char *make_link_directory(struct arena *arena, const char *self, struct error *err)
{
	const char *directory =
		arena_printf(arena, LINKS "/%016" PRIx64, text_hash(self, strlen(self)));
	AUTO_CLOSE int dir = directory_open_or_make(directory, 0700, err);

	if (dir < 0)
		return NULL;
	if (symlinkat(self, dir, STOCK_RUNTIME) < 0 && errno != EEXIST) {
		error_set_errno(err, "make a link in %s", directory);
		return NULL;
	}
	if (!text_equal(link_read(arena, dir, STOCK_RUNTIME), self)) {
		error_set(err, EEXIST, "%s/" STOCK_RUNTIME " is not a link to %s", directory, self);
		return NULL;
	}
	return directory;
}

static int become_stock_shim(struct arena *arena, char **argv, struct error *err)
{
	const char *self = link_read(arena, AT_FDCWD, "/proc/self/exe");
	const char *path = getenv("PATH") ?: "";
	const char *runtime, *shim, *links;

	if (!self)
		return fail_errno(err, "read /proc/self/exe");
	runtime = find_runtime(arena, self, path_name(argv[0]), err);
	shim = runtime ? find_stock_shim(arena, path, argv, err) : NULL;
	links = shim ? make_link_directory(arena, self, err) : NULL;
	if (!links)
		return -1;
	if (setenv(RUNTIME_VARIABLE, runtime, 1) < 0 || setenv(PATH_VARIABLE, path, 1) < 0 ||
	    setenv("PATH", links, 1) < 0)
		return fail_errno(err, "set the environment");
	return become(arena, shim, argv, err);
}

int main(int argc, char **argv)
{
	AUTO_FREE struct arena arena = {0};
	struct error err;

	if (argc < 1)
		return EXIT_FAILURE;
	if (text_equal(path_name(argv[0]), STOCK_RUNTIME))
		become_runtime(&arena, argv, &err);
	else
		become_stock_shim(&arena, argv, &err);
	fprintf(stderr, "containerd-shim-redoubt-v2: %s\n", text_printable(&arena, err.text));
	return EXIT_FAILURE;
}
