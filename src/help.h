/* --help and --version, in the layout that runc's callers know. */
#pragma once

#include "commands/command.h"

void help_print_program(const char *program, const struct flag *global_flags);
void help_print_command(const char *program, const struct command *command);
void help_print_version(struct arena *arena);
