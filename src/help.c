#include "help.h"

#include "confine/filter.h"

static void print_commands(const struct command *const *list)
{
	for (const struct command *const *command = list; *command; command++)
		printf("   %-11s%s\n", (*command)->name, (*command)->summary);
}

void help_print_program(const char *program, const struct flag *global_flags)
{
	printf("NAME:\n   %s - an OCI container runtime that hardens every container\n\n"
	       "USAGE:\n   %s [global options] command [command options] [arguments...]\n\n"
	       "COMMANDS:\n",
	       program, program);
	print_commands(commands);
	printf("   %-11s%s\n\nGLOBAL OPTIONS:\n", "help",
	       "list the commands, or one command's options");
	flags_print_help(stdout, global_flags);
}

void help_print_command(const char *program, const struct command *command)
{
	printf("NAME:\n   %s %s - %s\n\nUSAGE:\n   %s %s%s %s\n", program, command->name,
	       command->summary, program, command->name, command->flags ? " [command options]" : "",
	       command->arguments ? command->arguments : "");
	if (command->verbs) {
		printf("\nCOMMANDS:\n");
		print_commands(command->verbs);
	}
	if (command->flags)
		printf("\nOPTIONS:\n");
	flags_print_help(stdout, command->flags);
}

/* Docker takes any line with the word "version" for the first. */
void help_print_version(struct arena *arena)
{
	const char *libseccomp = filter_library_version(arena);

	printf("redoubt version " PACKAGE_VERSION "\ncommit: v" PACKAGE_VERSION
	       "\nspec: " OCI_VERSION "\n");
	if (libseccomp)
		printf("libseccomp: %s\n", libseccomp);
}
