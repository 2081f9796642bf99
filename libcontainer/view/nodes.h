/*
 * The names that the kernel has looked up in a view. It calls each by a number, which must stay
 * the same while the name does. No descriptor is kept, so an export of any size runs out of none.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct node {
	struct node *parent; /* NULL for the root, and once the name is gone */
	char *name;
	mode_t kind;	     /* S_IFDIR and so on, as the kernel was last told */
	uint64_t references; /* the kernel's lookups, and the nodes below */
};

struct node *node_from_number(uint64_t number);
uint64_t node_number(const struct node *node);

/* Of the entry `name` in it, or with NULL of the node itself. False with errno. */
bool node_path(const struct node *node, const char *name, char path[PATH_MAX]);

/* Finds or adds the entry, and counts a lookup. */
struct node *node_look_up(struct node *parent, const char *name);

void node_forget(struct node *node, uint64_t lookups);

/* After the entry was removed, or renamed. */
void node_remove(struct node *parent, const char *name);
void node_rename(struct node *parent, const char *name, struct node *new_parent,
		 const char *new_name);
