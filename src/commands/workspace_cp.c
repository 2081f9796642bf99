/* `redoubt workspace cp`. */
#include <signal.h>

#include "commands/workspace.h"

/* The PATH of ID:PATH; or NULL. As for scp, a slash before the colon makes it the host's. */
static const char *path_inside(const char *word)
{
	const char *end = word + strcspn(word, ":/");

	return *end == ':' && end > word ? end + 1 : NULL;
}

/* It keeps a last "/" or "/.", which say how to copy. */
static const char *path_outside(struct invocation *call, const char *word, struct error *err)
{
	const char *directory = *word == '/' ? "" : invocation_path(call, NULL, err);

	return directory
		       ? arena_printf(call->arena, "%s%s%s", directory, *directory ? "/" : "", word)
		       : NULL;
}

static int run(struct invocation *call, struct error *err)
{
	const char *const *words = call->args.items;
	const bool inward = path_inside(words[1]);
	const char *inside = path_inside(words[inward]);
	const char *outside;
	struct workspaces all;
	const char *id;

	if (inward == (path_inside(words[0]) != NULL) || !*words[!inward])
		return fail(err, "expected a path of the host's and one ID:PATH, as in: workspace "
				 "cp ./project ID:/work; write ./a:b for a name with a colon");
	outside = path_outside(call, words[!inward], err);
	if (!outside || workspaces_to_run(call, &all, err) < 0)
		return -1;
	id = workspace_find(
		&all, arena_copy(call->arena, words[inward], strcspn(words[inward], ":")), err);
	if (!id)
		return -1;

	/* The caller's limit on the size of files then is an error that can be told. */
	signal(SIGXFSZ, SIG_IGN);
	return inward ? workspace_copy_in(&all, id, outside, inside, err)
		      : workspace_copy_out(&all, id, inside, outside, err);
}

const struct command workspace_cp_command = {
	.name = "cp",
	.arguments = "SOURCE ID:PATH | ID:PATH DESTINATION",
	.summary = "copy a file or a directory into it or out of it",
	.least_args = 2,
	.most_args = 2,
	.run = run,
};
