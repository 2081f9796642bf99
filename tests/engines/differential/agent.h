/*
 * The differential test's program in the container.
 *
 * Each argument is one operation: "USER NAME WORD...", carried out with USER as the effective
 * uid and gid. Every line of its result starts with "@N ", where N counts the arguments from 0.
 * The last line is "ok" or the name of an errno. With no arguments, it waits for SIGTERM.
 * After --imitate-remap, root's writes clear set-id bits, as they do in a user namespace.
 */
#pragma once

/* Starts a line of the current operation's result. */
void begin_line(void);

/* Prints all that is known of the file word[0]. Returns 0, or -1 with errno set. */
int look(char **word);

/* The same for each file in the tree word[0], except in /dev, /proc and /sys. */
int list(char **word);
