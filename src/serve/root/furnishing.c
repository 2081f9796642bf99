#include "serve/root/furnishing.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/fd.h"
#include "base/file.h"
#include "serve/inside/inside.h"

__asm__(".pushsection .rodata\n"
	"inside_program:\n"
	".incbin \"src/serve/inside/" INSIDE_NAME "\"\n"
	"inside_program_end:\n"
	".popsection\n");
extern const char inside_program[] __attribute__((visibility("hidden")));
extern const char inside_program_end[] __attribute__((visibility("hidden")));

EMBED_FILE(python_kernel, "src/serve/interpreter/kernel.py");
EMBED_FILE(node_kernel, "src/serve/interpreter/kernel.cjs");

/* The program comes last, so a directory that has it is whole. */
static const struct furnishing {
	const char *name;
	const char *start, *end; /* without an end, it is text */
	mode_t mode;
} furnishings[] = {
	{"kernel.py", python_kernel, NULL, 0644},
	{"kernel.cjs", node_kernel, NULL, 0644},
	{INSIDE_NAME, inside_program, inside_program_end, 0755},
};

static const char *path_of(struct arena *arena, const char *state)
{
	return arena_printf(arena, "%s/inside", state);
}

static int write_all(const char *path, struct error *err)
{
	AUTO_CLOSE int dir = directory_open_or_make(path, 0755, err);

	if (dir < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0 || fchmod(dir, 0755) < 0)
		return fail_errno(err, "prepare %s", path);
	for (size_t i = 0; i < ARRAY_SIZE(furnishings); i++) {
		const struct furnishing *file = &furnishings[i];
		size_t size = file->end ? (size_t)(file->end - file->start) : strlen(file->start);

		if (file_replace(dir, file->name, file->start, size, file->mode, err) < 0)
			return fail_context(err, "%s", path);
		if (fchmodat(dir, file->name, file->mode, 0) < 0)
			return fail_errno(err, "chmod %s/%s", path, file->name);
	}
	return 0;
}

const char *furnishing_prepare(struct arena *arena, const char *state, struct error *err)
{
	const char *path = path_of(arena, state);

	if (access(arena_printf(arena, "%s/" INSIDE_NAME, path), F_OK) == 0)
		return path;
	return write_all(path, err) < 0 ? NULL : path;
}

int furnishing_renew(const char *state, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = path_of(&arena, state);

	return access(path, F_OK) == 0 ? write_all(path, err) : 0;
}
