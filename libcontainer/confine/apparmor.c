#include "confine/apparmor.h"

#include <spawn.h>
#include <sys/apparmor.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/library.h"
#include "base/log.h"
#include "base/number.h"
#include "base/process.h"

#define APPARMOR_FS "/sys/kernel/security/apparmor"

EMBED_FILE(default_profile_text, "deploy/apparmor/redoubt-default");
EMBED_FILE(gvisor_profile_text, "deploy/apparmor/redoubt-gvisor");

static const char *own_profile_text(const char *profile)
{
	if (text_equal(profile, APPARMOR_DEFAULT_PROFILE))
		return default_profile_text;
	return text_equal(profile, APPARMOR_GVISOR_PROFILE) ? gvisor_profile_text : NULL;
}

bool apparmor_is_own(const char *profile)
{
	return own_profile_text(profile) != NULL;
}

static struct {
	LIBRARY_POINTER(aa_query_file_path);
} libapparmor;

static const struct library_symbol symbols[] = {
	LIBRARY_SYMBOL(libapparmor, aa_query_file_path),
	{0},
};

bool apparmor_enabled(void)
{
	AUTO_CLOSE int fd = open("/sys/module/apparmor/parameters/enabled", O_RDONLY | O_CLOEXEC);
	char answer = 'N';

	return fd >= 0 && read(fd, &answer, 1) == 1 && answer == 'Y' &&
	       access(APPARMOR_FS, F_OK) == 0;
}

void apparmor_leave_rootless_profile(void)
{
	static const char attribute[] = "/proc/thread-self/attr/apparmor/current";
	AUTO_CLOSE int fd = open(attribute, O_RDONLY | O_CLOEXEC);
	char label[32] = "";
	struct error err;

	if (fd >= 0 && read(fd, label, sizeof(label) - 1) > 0 &&
	    text_equal(label, "redoubt (unconfined)\n") &&
	    file_write(AT_FDCWD, attribute, "changeprofile unconfined", &err) < 0)
		log_warning("leave the AppArmor profile \"redoubt\": %s", err.text);
}

/* The kernel answers a question only about a profile that it has, however many there are. */
static bool is_loaded(const char *profile)
{
	int allowed, audited;

	return libapparmor.aa_query_file_path(AA_MAY_READ, profile, "/", &allowed, &audited) == 0;
}

static const char *parser_path(void)
{
	return access("/usr/sbin/apparmor_parser", X_OK) == 0 ? "/usr/sbin/apparmor_parser"
							      : "/sbin/apparmor_parser";
}

/* Runs the parser to its end. Returns 0 or an errno value. */
static int run_parser(int input, int output)
{
	static const char *const args[] = {"apparmor_parser", "--replace", "--skip-cache", NULL};
	static char *const environment[] = {NULL};
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);
	pid_t pid;

	if (code)
		return code;
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) ||
	    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1))
		code = ENOMEM;
	else
		code = posix_spawn(&pid, parser_path(), &actions, NULL, (char *const *)args,
				   environment);
	posix_spawn_file_actions_destroy(&actions);
	if (code == 0)
		process_reap(pid);
	return code;
}

static int load_own_profile(const char *profile, struct error *err)
{
	const char *text = own_profile_text(profile);
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int input = memfd_create("profile", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("messages", MFD_CLOEXEC);
	struct text messages = {.arena = &arena};
	struct strings lines;

	if (input < 0 || output < 0 || fd_write_all(input, text, strlen(text)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0)
		return fail_errno(err, "write it to memory");
	errno = run_parser(input, output);
	if (errno)
		return fail_errno(err, "run apparmor_parser");
	if (is_loaded(profile))
		return 0;
	if (lseek(output, 0, SEEK_SET) < 0 || file_read_fd(output, MIB, &messages, err) < 0)
		return fail(err, "apparmor_parser failed");
	lines = text_lines(&arena, text_string(&messages));
	return fail(err, "apparmor_parser failed: %s", text_join(&arena, &lines, " "));
}

int apparmor_check(const char *profile, struct error *err)
{
	struct error ignored;

	/* The kernel knows a stack, "a//&b", only while it is in use. The child finds out. */
	if (text_equal(profile, "unconfined") || strchr(profile, '&') ||
	    library_load("libapparmor.so.1", symbols, &ignored) < 0 || is_loaded(profile) ||
	    errno != ENOENT || access(APPARMOR_FS "/.access", F_OK) < 0)
		return 0;
	return fail_code(err, ENOENT, "apply the AppArmor profile \"%s\": it is not loaded",
			 profile);
}

static int check_loadable(const struct host *host, const char *profile, struct error *err)
{
	if (access(parser_path(), X_OK) < 0)
		return fail_errno(err, "run apparmor_parser, of the package apparmor");
	if (!host->privileged)
		return fail_code(err, EPERM,
				 "only root can: run \"apparmor_parser --replace "
				 "/etc/apparmor.d/%s\" (below /usr/local after make install)",
				 profile);
	return 0;
}

int apparmor_check_own(const struct host *host, const char *profile, bool *missing,
		       struct error *err)
{
	if (library_load("libapparmor.so.1", symbols, err) < 0 ||
	    ((*missing = !is_loaded(profile)) && check_loadable(host, profile, err) < 0))
		return fail_context(err, "load the AppArmor profile %s", profile);
	return 0;
}

int apparmor_load_own(const char *profile, struct error *err)
{
	if (load_own_profile(profile, err) < 0)
		return fail_context(err, "load the AppArmor profile %s", profile);
	return 0;
}
