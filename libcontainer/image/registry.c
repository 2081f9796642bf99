#include "image/registry.h"

#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "base/process.h"
#include "json/value.h"

#define MOST_FILE_BYTES (4 * MIB)
#define LOGINS TOOL_HOME "/run/containers/auth.json"
#define SETTINGS TOOL_HOME "/.config/containers"
#define DOCKER_SETTINGS TOOL_HOME "/.docker/config.json"
#define HELPER_ANSWER TOOL_HOME "/credentials"

/* Where two rows have the same file, the first wins. */
static const struct place {
	const char *variable; /* the source lies below its value, or else below "/" */
	const char *source, *destination;
	unsigned depth;	    /* of the directories that are copied */
	bool sets_variable; /* to the destination */
} places[] = {
	{"REGISTRY_AUTH_FILE", "", LOGINS},
	{"XDG_RUNTIME_DIR", "/containers/auth.json", LOGINS},
	{"XDG_CONFIG_HOME", "/containers/auth.json", SETTINGS "/auth.json"},
	{"HOME", "/.config/containers", SETTINGS, 3},
	{"DOCKER_CONFIG", "/config.json", DOCKER_SETTINGS},
	{"HOME", "/.docker/config.json", DOCKER_SETTINGS},
	{NULL, "/etc/containers/certs.d", SETTINGS "/certs.d", 2},
	{NULL, "/etc/docker/certs.d", SETTINGS "/certs.d", 2},
	{"CONTAINERS_REGISTRIES_CONF", "", TOOL_HOME "/registries.conf", 0, true},
	{"SSL_CERT_FILE", "", TOOL_HOME "/authorities.pem", 0, true},
	{"SSL_CERT_DIR", "", TOOL_HOME "/authorities", 1, true},
};

static const char *const passed_variables[] = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
					       "http_proxy", "https_proxy", "no_proxy"};

static struct tool_file *find_file(const struct tool *tool, const char *path)
{
	FOR_EACH(file, &tool->files)
		if (text_equal(file->path, path))
			return file;
	return NULL;
}

static struct text *add_file(struct tool *tool, const char *path, mode_t mode)
{
	struct tool_file *file = list_add(tool->host->arena, &tool->files);

	*file = (struct tool_file){path, {.arena = tool->host->arena}, mode};
	return &file->contents;
}

/* What the caller cannot read is passed over, as by skopeo. NOLINTNEXTLINE(misc-no-recursion) */
static int hand_over(struct tool *tool, const char *source, const char *destination, unsigned depth,
		     struct error *err)
{
	struct arena *arena = tool->host->arena;
	struct strings names;
	struct stat status;

	if (stat(source, &status) < 0 || access(source, R_OK) < 0 || find_file(tool, destination))
		return 0;
	if (S_ISREG(status.st_mode))
		return file_read(AT_FDCWD, source, MOST_FILE_BYTES,
				 add_file(tool, destination, 0644), err);
	if (!S_ISDIR(status.st_mode) || !depth)
		return 0;
	if (directory_list(arena, AT_FDCWD, source, &names, err) < 0)
		return -1;

	/* Podman keeps its virtual machines among the settings. */
	FOR_EACH(name, &names)
		if (!text_equal(*name, "podman") &&
		    hand_over(tool, arena_printf(arena, "%s/%s", source, *name),
			      arena_printf(arena, "%s/%s", destination, *name), depth - 1, err) < 0)
			return -1;
	return 0;
}

static int hand_over_place(struct tool *tool, const struct place *place, struct error *err)
{
	struct arena *arena = tool->host->arena;
	const char *value = place->variable ? getenv(place->variable) : "/";
	struct strings tops = {0};

	if (!value && tool->host->privileged && text_equal(place->variable, "HOME"))
		value = "/root";
	if (!value || !*value)
		return 0;
	tops = text_split(arena, value, text_equal(place->variable, "SSL_CERT_DIR") ? ":" : "");
	FOR_EACH(top, &tops)
		if (hand_over(tool, arena_printf(arena, "%s%s", *top, place->source),
			      place->destination, place->depth, err) < 0)
			return -1;
	if (place->sets_variable)
		strings_add(arena, &tool->env,
			    arena_printf(arena, "%s=%s", place->variable, place->destination));
	return 0;
}

/* Returns its wait status. */
static int run_helper(const char *program, const char *registry, struct text *answer,
		      struct error *err)
{
	const char *const args[] = {program, "get", NULL};
	AUTO_CLOSE int input = memfd_create("registry", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("credentials", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int status;

	if (input < 0 || output < 0 || pwrite(input, registry, strlen(registry), 0) < 0)
		return fail_errno(err, "make a file in memory");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	status = posix_spawnp(&pid, program, &actions, NULL, (char *const *)args, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = status;
	if (status || (status = process_reap(pid)) < 0 || lseek(output, 0, SEEK_SET) < 0)
		return fail_errno(err, "run the credential helper %s", program);
	return file_read_fd(output, MOST_FILE_BYTES, answer, err) < 0 ? -1 : status;
}

/*
 * A credential helper needs the caller's session, so it runs here. The tool gets a script of the
 * same name, which repeats its answer.
 */
static int ask_helper(struct tool *tool, const char *logins, const char *registry,
		      struct error *err)
{
	struct arena *arena = tool->host->arena;
	const struct tool_file *file = find_file(tool, logins);
	const struct json *helper;
	struct json *settings;
	const char *program;
	int status;

	if (!file || find_file(tool, HELPER_ANSWER) ||
	    json_parse(arena, text_string(&file->contents), file->contents.length, &settings, err) <
		    0)
		return 0;
	helper = json_member(json_member(settings, "credHelpers"), registry);
	if (!helper || helper->kind != JSON_STRING || strchr(helper->text, '/'))
		return 0;
	program = arena_printf(arena, "docker-credential-%s", helper->text);
	status = run_helper(program, registry, add_file(tool, HELPER_ANSWER, 0644), err);
	if (status < 0)
		return -1;
	text_printf(add_file(tool, arena_printf(arena, TOOL_HOME "/bin/%s", program), 0755),
		    "#!/bin/sh\ncat " HELPER_ANSWER "\nexit %d\n", status != 0);
	return 0;
}

/* /etc/resolv.conf is often a link to a place that the tool is not shown. */
static int hand_over_resolver(struct tool *tool, struct error *err)
{
	struct arena *arena = tool->host->arena;
	const char *target = link_read(arena, AT_FDCWD, "/etc/resolv.conf");

	if (!target)
		return 0;
	return hand_over(tool, "/etc/resolv.conf", path_absolute(arena, "/etc", target), 0, err);
}

int registry_equip(struct tool *tool, const char *registry, struct error *err)
{
	struct arena *arena = tool->host->arena;

	tool->has_network = true;
	strings_add(arena, &tool->env, "XDG_RUNTIME_DIR=" TOOL_HOME "/run");
	for (size_t i = 0; i < ARRAY_SIZE(passed_variables); i++) {
		const char *value = getenv(passed_variables[i]);

		if (value)
			strings_add(arena, &tool->env,
				    arena_printf(arena, "%s=%s", passed_variables[i], value));
	}
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (hand_over_place(tool, &places[i], err) < 0)
			return -1;
	if (hand_over(tool, arena_printf(arena, "/run/containers/%u/auth.json", tool->host->uid),
		      LOGINS, 0, err) < 0 ||
	    ask_helper(tool, LOGINS, registry, err) < 0 ||
	    ask_helper(tool, SETTINGS "/auth.json", registry, err) < 0 ||
	    ask_helper(tool, DOCKER_SETTINGS, registry, err) < 0)
		return -1;
	return hand_over_resolver(tool, err);
}
