#include "launch/program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "confine/passwd.h"

static int compare_names(const char *a, const char *b)
{
	return strncmp(a, b, MIN(strcspn(a, "="), strcspn(b, "=")) + 1);
}

/* Orders places in the environment by name, then by place. */
static int compare_places(const void *a, const void *b)
{
	const char **first = *(const char **const *)a;
	const char **second = *(const char **const *)b;
	int order = compare_names(*first, *second);

	return order ? order : (first > second) - (first < second);
}

struct strings program_environment(struct arena *arena, const struct process *process)
{
	const char *home = process_getenv(process, "HOME");
	struct strings all = {0};
	struct strings kept = {0};
	const char ***places;

	FOR_EACH(entry, &process->env)
		strings_add(arena, &all, *entry);
	if (!home || !*home)
		strings_add(arena, &all,
			    arena_printf(arena, "HOME=%s", passwd_home(arena, process->user.uid)));
	places = arena_array(arena, all.count, sizeof(*places));
	for (size_t i = 0; i < all.count; i++)
		places[i] = &all.items[i];
	qsort(places, all.count, sizeof(*places), compare_places);
	for (size_t i = 1; i < all.count; i++)
		if (compare_names(*places[i - 1], *places[i]) == 0)
			*places[i - 1] = NULL;
	FOR_EACH(entry, &all)
		if (*entry)
			strings_add(arena, &kept, *entry);
	return kept;
}

static int check_executable(const char *name, const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return fail_errno(err, "exec: \"%s\": stat %s", name, path);
	if (S_ISDIR(status.st_mode))
		return fail_code(err, EACCES, "exec: \"%s\": is a directory", name);

	/* Any other error is a seccomp filter's, and leaves the answer to execve(). */
	if (!(status.st_mode & 0111) ||
	    (syscall(SYS_faccessat2, AT_FDCWD, path, X_OK, AT_EACCESS) < 0 && errno == EACCES))
		return fail_code(err, EACCES, "exec: \"%s\": permission denied", name);
	return 0;
}

const char *program_find(struct arena *arena, const struct process *process, struct error *err)
{
	const char *name = process->args.items[0];
	const char *search = process_getenv(process, "PATH");
	struct strings directories = text_split(arena, search ? search : "", ":");

	if (strchr(name, '/'))
		return check_executable(name, name, err) < 0 ? NULL : name;
	FOR_EACH(directory, &directories) {
		const char *path = arena_printf(arena, "%s/%s", *directory, name);

		if (check_executable(name, path, err) == 0)
			return path;
	}
	error_set(err, ENOENT, "exec: \"%s\": executable file not found in $PATH", name);
	return NULL;
}
