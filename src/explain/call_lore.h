/* What a user should know of a system call before opening it. */
#pragma once

struct call_lore {
	const char *names; /* with spaces between them */
	const char *risk;  /* ends "..., which" */
	const char *along; /* calls without which it is of no use; or NULL */
	enum {
		NEEDS_NOTHING,
		NEEDS_NESTING,	 /* it is denied only where it makes a namespace */
		NEEDS_PRIVILEGE, /* which a remapped root has only in a namespace of its making */
	} needs;
};

/* There is an answer for any name. */
const struct call_lore *call_lore(const char *name);
