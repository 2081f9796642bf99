/* The program `redoubt`: global flags, then one command. */
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "base/path.h"
#include "cli/logger.h"
#include "commands/command.h"
#include "help.h"

enum { EXIT_UNKNOWN_COMMAND = 3 };

struct global_options {
	const char *root, *log, *log_format, *policy, *audit_log, *rootless, *criu;
	bool debug, systemd_cgroup, version;
};

#define AT(member) offsetof(struct global_options, member)

static const struct flag global_flags[] = {
	{"policy", 0, FLAG_TEXT, AT(policy), "NAME|FILE",
	 "the policy of new containers (default: hardened)"},
	{"root", 0, FLAG_TEXT, AT(root), "DIR", "where state is kept (default: /run/redoubt)"},
	{"log", 0, FLAG_TEXT, AT(log), "FILE", "append the log to a file (default: stderr)"},
	{"log-format", 0, FLAG_TEXT, AT(log_format), "text|json", "the log's format"},
	{"debug", 0, FLAG_SWITCH, AT(debug), NULL, "log more"},
	{"audit-log", 0, FLAG_TEXT, AT(audit_log), "FILE", "record what runs in each container"},
	{"systemd-cgroup", 0, FLAG_SWITCH, AT(systemd_cgroup), NULL,
	 "make cgroups through systemd"},
	{"rootless", 0, FLAG_TEXT, AT(rootless), "true|false|auto",
	 "do without a cgroup that cannot be made"},
	{"version", 'v', FLAG_SWITCH, AT(version), NULL, "print the version"},
	{"criu", 0, FLAG_TEXT, AT(criu), "PATH", NULL}, /* runc takes it too, and ignores it */
	{0},
};

static int failure_status = EXIT_FAILURE;
static pid_t own_pid;

/* A child of ours inherits this handler, but not the container that we are making. */
static void exit_for_memory(void)
{
	static const char message[] = "out of memory\n";

	fd_write_all(STDERR_FILENO, message, sizeof(message) - 1);
	on_out_of_memory(NULL);
	if (getpid() == own_pid)
		container_abandon();
	_exit(failure_status);
}

static int apply_global_options(struct invocation *call, const struct global_options *options,
				struct error *err)
{
	struct runtime *runtime = &call->runtime;

	if (runtime_init(call->arena, runtime, err) < 0)
		return -1;
	if (options->root && !(runtime->root = invocation_path(call, options->root, err)))
		return -1;
	if (options->audit_log &&
	    !(runtime->audit_log = invocation_path(call, options->audit_log, err)))
		return -1;
	if (text_equal(runtime->root, "/"))
		return fail(err, "Option --root argument should not be set to /");
	if (text_equal(options->rootless, "true") || text_equal(options->rootless, "false"))
		runtime->rootless_cgroups = text_equal(options->rootless, "true");
	else if (options->rootless && !text_equal(options->rootless, "auto"))
		return fail(err,
			    "invalid value \"%s\" for flag -rootless: expected true, false or auto",
			    options->rootless);
	runtime->argv = call->argv;
	runtime->systemd_cgroup = options->systemd_cgroup;
	call->root_was_given = options->root != NULL;
	call->policy_flag = options->policy;
	return 0;
}

static int check_argument_count(const struct invocation *call, const struct command *command,
				struct error *err)
{
	bool too_few = call->args.count < command->least_args;
	const char *bound = command->least_args == command->most_args ? "exactly"
			    : too_few				      ? "a minimum of"
								      : "a maximum of";

	if (!too_few && call->args.count <= command->most_args)
		return 0;
	help_print_command(call->program, command);
	return fail(err, "%s: \"%s\" requires %s %zu argument(s)", call->program, command->name,
		    bound, too_few ? command->least_args : command->most_args);
}

static int run_command(struct invocation *call, const struct command *command,
		       const struct global_options *options, const char *const *words,
		       struct error *err)
{
	struct command_line line;
	int status;

	if (command->failure_status && !command->usage_is_plain_failure)
		failure_status = command->failure_status;
	call->options = arena_array(call->arena, 1, command->options_size);
	status = flags_parse(call->arena, command->flags, command->order, words, call->options,
			     &line, err);
	if (status == 0 && line.wants_help)
		help_print_command(call->program, command);
	if (status < 0 || (command->check_support && command->check_support(call->arena, err) < 0))
		return -1;
	if (line.wants_help)
		return 0;
	call->args = line.args;
	if (check_argument_count(call, command, err) < 0 ||
	    apply_global_options(call, options, err) < 0)
		return -1;
	if (command->failure_status)
		failure_status = command->failure_status;
	if (command->parsed_output)
		logger_keep_stderr_clean();
	log_debug("%s: %s", call->program, command->name);
	status = command->run(call, err);
	return status < 0 && command->failure_prefix
		       ? fail_context(err, "%s", command->failure_prefix)
		       : status;
}

/* A verb goes by its whole name, as in "workspace exec". */
static int run_verb(struct invocation *call, const struct command *command,
		    const struct global_options *options, const char *const *words,
		    struct error *err)
{
	const struct command *found = *words ? command_find(command->verbs, *words) : NULL;
	struct command verb;

	if (!found) {
		help_print_command(call->program, command);
		if (!*words || text_equal(*words, "--help") || text_equal(*words, "-h") ||
		    text_equal(*words, "help"))
			return 0;
		return fail(err, "unknown command \"%s %s\"", command->name, *words);
	}
	verb = *found;
	verb.name = arena_printf(call->arena, "%s %s", command->name, found->name);
	return run_command(call, &verb, options, words + 1, err);
}

static int run_program(struct invocation *call, struct error *err)
{
	static const char *const ask_for_help[] = {"--help", NULL};
	const char *const *words = (const char *const *)call->argv + 1;
	struct global_options options = {0};
	const struct command *command;
	struct command_line line;
	bool is_help;

	if (flags_parse(call->arena, global_flags, FLAGS_FIRST, words, &options, &line, err) < 0 ||
	    logger_open(options.log, options.log_format, options.debug, err) < 0)
		return -1;
	if (options.version) {
		help_print_version(call->arena);
		return 0;
	}
	is_help = line.args.count &&
		  (text_equal(line.args.items[0], "help") || text_equal(line.args.items[0], "h"));
	if (line.args.count == is_help) {
		help_print_program(call->program, global_flags);
		return 0;
	}
	command = command_find(commands, line.args.items[is_help]);
	if (!command) {
		failure_status = EXIT_UNKNOWN_COMMAND;
		return fail(err, "No help topic for '%s'", line.args.items[is_help]);
	}
	return (command->verbs ? run_verb : run_command)(
		call, command, &options, is_help ? ask_for_help : line.args.items + 1, err);
}

int main(int argc, char **argv)
{
	static struct arena arena; /* lives as long as the process */
	struct invocation call = {.arena = &arena, .argv = argv};
	struct error err;
	int status;

	if (argc < 1 || fd_fill_stdio() < 0)
		return EXIT_FAILURE;
	call.program = path_name(argv[0]);
	own_pid = getpid();
	on_out_of_memory(exit_for_memory);
	mallopt(M_TOP_PAD, MIB); /* or the heap grows and shrinks with each arena */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	status = run_program(&call, &err);
	if ((fflush(stdout) == EOF || ferror(stdout)) && status >= 0)
		status = fail_errno(&err, "write to stdout");
	if (status >= 0)
		return status;
	logger_fatal(err.text);
	return failure_status;
}
