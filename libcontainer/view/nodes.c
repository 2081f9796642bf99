#include "view/nodes.h"

#include <linux/fuse.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"

static struct node root = {.kind = S_IFDIR};
static void *by_name;

struct node *node_from_number(uint64_t number)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives back what we gave it. */
	return number == FUSE_ROOT_ID ? &root : (struct node *)(uintptr_t)number;
}

uint64_t node_number(const struct node *node)
{
	return (uintptr_t)node;
}

static bool prepend(char **start, const char *limit, const char *name)
{
	size_t length = strlen(name);

	if (length >= (size_t)(*start - limit)) {
		errno = ENAMETOOLONG;
		return false;
	}
	*start -= length + 1;
	**start = '/';
	memcpy(*start + 1, name, length); /* NOLINT(bugprone-not-null-terminated-result) */
	return true;
}

bool node_path(const struct node *node, const char *name, char path[PATH_MAX])
{
	char *start = path + PATH_MAX - 1;

	*start = '\0';
	if ((name || node == &root) && !prepend(&start, path, name ? name : ""))
		return false;
	for (; node->parent; node = node->parent)
		if (!prepend(&start, path, node->name))
			return false;
	memmove(path, start, strlen(start) + 1);
	errno = ENOENT;
	return node == &root;
}

static int compare(const void *left, const void *right)
{
	const struct node *a = left;
	const struct node *b = right;

	if (a->parent != b->parent)
		return (uintptr_t)a->parent < (uintptr_t)b->parent ? -1 : 1;
	return strcmp(a->name, b->name);
}

static struct node *find(struct node *parent, const char *name)
{
	struct node *const *found = tfind(&(struct node){parent, (char *)name}, &by_name, compare);

	return found ? *found : NULL;
}

static void give_name(struct node *node, struct node *parent, const char *name)
{
	node->parent = parent;
	node->name = strdup(name);
	if (!node->name || !tsearch(node, &by_name, compare))
		out_of_memory();
	parent->references++;
}

/* Returns the parent, whose reference the caller must drop. */
static struct node *take_name(struct node *node)
{
	struct node *parent = node->parent;

	if (parent)
		tdelete(node, &by_name, compare);
	free(node->name);
	node->name = NULL;
	node->parent = NULL;
	return parent;
}

struct node *node_look_up(struct node *parent, const char *name)
{
	struct node *node = find(parent, name);

	if (!node) {
		node = calloc(1, sizeof(*node));
		if (!node)
			out_of_memory();
		give_name(node, parent, name);
	}
	node->references++;
	return node;
}

void node_forget(struct node *node, uint64_t lookups)
{
	for (; node && node != &root && (node->references -= lookups) == 0; lookups = 1) {
		struct node *parent = take_name(node);

		free(node);
		node = parent;
	}
}

void node_remove(struct node *parent, const char *name)
{
	struct node *node = find(parent, name);

	if (node)
		node_forget(take_name(node), 1);
}

void node_rename(struct node *parent, const char *name, struct node *new_parent,
		 const char *new_name)
{
	struct node *node = find(parent, name);

	node_remove(new_parent, new_name);
	if (node) {
		take_name(node);
		give_name(node, new_parent, new_name);
		node_forget(parent, 1);
	}
}
