#include "gvisor/runsc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "confine/credentials.h"
#include "gvisor/guest/protocol.h"
#include "gvisor/stage.h"

#define PID_FILE "/sentry.pid"

__asm__(".pushsection .rodata\n"
	"guest_program:\n"
	".incbin \"libcontainer/gvisor/redoubt-guest\"\n"
	"guest_program_end:\n"
	".popsection\n");
extern const char guest_program[], guest_program_end[];

struct strings guest_arguments(struct arena *arena, uint32_t channel, const int64_t *limits)
{
	static const struct {
		const char *file;
		int64_t none, most;
	} files[REQUEST_LIMITS] = {
		[REQUEST_PIDS] = {"pids/pids.max", MOST_PIDS, MOST_PIDS},
		[REQUEST_MEMORY] = {"memory/memory.limit_in_bytes", INT64_MAX, INT64_MAX},
		[REQUEST_CPU_PERIOD] = {"cpu/cpu.cfs_period_us", -1, INT64_MAX},
		[REQUEST_CPU_QUOTA] = {"cpu/cpu.cfs_quota_us", -1, INT64_MAX},
	};
	struct strings words = {0};

	strings_add(arena, &words, GUEST_NAME);
	strings_add(arena, &words, arena_printf(arena, "%" PRIu32, channel));
	for (size_t i = 0; limits && i < REQUEST_LIMITS; i++) {
		int64_t value = limits[i] < 0 ? files[i].none : MIN(limits[i], files[i].most);

		if (!value)
			continue;
		strings_add(arena, &words, arena_printf(arena, GUEST_CGROUPS "%s", files[i].file));
		strings_add(arena, &words, arena_printf(arena, "%" PRId64, value));
	}
	return words;
}

static void put_rlimits(struct json_writer *out, const struct resource_limits *rlimits)
{
	json_open_array(out, "rlimits");
	FOR_EACH(limit, rlimits) {
		json_open_object(out, NULL);
		json_put_string(out, "type", named_value_name(rlimit_names, limit->type));
		json_put_u64(out, "soft", limit->soft);
		json_put_u64(out, "hard", limit->hard);
		json_close_object(out);
	}
	json_close_array(out);
}

static void put_process(struct json_writer *out, const struct runsc_boot *boot)
{
	const struct guest_start *guest = &boot->guest;
	const struct strings arguments =
		guest_arguments(out->text.arena, 3 + guest->extra_fds, boot->limits);
	static const char *const sets[] = {"bounding", "effective", "permitted"};

	json_open_object(out, "process");
	json_put_bool(out, "terminal", guest->terminal);
	json_put_raw(out, "user", "{\"uid\":0,\"gid\":0}");
	json_encode(out, "args", &json_strings, &arguments);
	json_put_raw(out, "env", "[\"HOME=/\"]");
	json_put_string(out, "cwd", "/");
	json_put_bool(out, "noNewPrivileges", true);
	put_rlimits(out, boot->rlimits);
	json_open_object(out, "capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		json_open_array(out, sets[i]);
		for (const struct named_value *row = capability_names; row->name; row++)
			if (guest->capabilities >> row->value & 1)
				json_put_string(out, NULL, row->name);
		json_close_array(out);
	}
	json_close_object(out);
	json_close_object(out);
}

static void put_mount(struct json_writer *out, const char *type, const struct served_mount *mount)
{
	json_open_object(out, NULL);
	json_put_string(out, "destination", mount->destination);
	json_put_string(out, "type", type);
	json_put_string(out, "source", mount->source);
	json_open_array(out, "options");
	if (text_equal(type, "bind"))
		json_put_string(out, NULL, "rbind");
	if (mount->read_only)
		json_put_string(out, NULL, "ro");
	if (mount->no_exec)
		json_put_string(out, NULL, "noexec");
	json_close_array(out);
	json_close_object(out);
}

/*
 * runsc adds /proc, /sys and /dev. Unless /tmp is named, it would also put a tmpfs there, outside
 * the cap on scratch space; a type that it does not know names it and mounts nothing.
 */
static void put_mounts(struct json_writer *out, const struct served_mounts *mounts)
{
	json_open_array(out, "mounts");
	put_mount(out, "cgroup", &(struct served_mount){"cgroup", "/sys/fs/cgroup", true, true});
	put_mount(out, "nothing", &(struct served_mount){"nothing", "/tmp"});
	FOR_EACH(mount, mounts)
		put_mount(out, "bind", mount);
	json_close_array(out);
}

/* It has no annotation, since some of those set runsc's flags. */
static int write_config(struct arena *arena, const struct runsc_boot *boot,
			const struct served_mounts *mounts, struct error *err)
{
	struct json_writer out = {.text.arena = arena};
	struct utsname names;

	if (uname(&names) < 0)
		return fail_errno(err, "get the host name");
	json_open_object(&out, NULL);
	json_put_string(&out, "ociVersion", "1.0.2");
	json_put_string(&out, "hostname", names.nodename);
	json_open_object(&out, "root");
	json_put_string(&out, "path", STAGE_IMAGE);
	json_put_bool(&out, "readonly", mounts->root_is_read_only);
	json_close_object(&out);
	put_process(&out, boot);
	put_mounts(&out, mounts);
	json_put_raw(&out, "linux", "{}");
	json_close_object(&out);
	return file_create(AT_FDCWD, STAGE "/config.json", out.text.data, out.text.length, 0600,
			   err);
}

/* Only a root that nobody changes may be cached. */
static struct strings command_line(struct arena *arena, const struct runsc_boot *boot,
				   const struct served_mounts *mounts)
{
	bool is_fixed = mounts->root_is_read_only && !boot->root_changes;

	return text_split(arena,
			  arena_printf(arena,
				       "runsc --root=" STAGE_STATE " --panic-log=" STAGE_LOG
				       " --platform=systrap --ignore-cgroups --overlay2=none"
				       " --network=%s --file-access=%s"
				       " run --detach --bundle=/ --pid-file=" PID_FILE,
				       boot->host_network ? "host" : "none",
				       is_fixed ? "exclusive" : "shared"),
			  " ");
}

/* The workload's streams go by other numbers, so that runsc's own complaints are not among them. */
static int pass_descriptors(struct arena *arena, const struct guest_start *guest,
			    struct strings *args, struct error *err)
{
	const int channel = 3 + (int)guest->extra_fds;
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int log = open(STAGE_LOG, O_WRONLY | O_APPEND | O_CLOEXEC);
	int program = open(STAGE_GUEST, O_RDONLY);

	if (null < 0 || log < 0 || program < 0)
		return fail_errno(err, "open the stage's files");
	strings_add(arena, args, arena_printf(arena, "--exec-fd=%d", program));
	for (int fd = 0; fd <= channel; fd++) {
		int passed = fd < 3 || fd == channel ? dup(fd < 3 ? fd : guest->channel) : fd;

		if (passed < 0)
			return fail_errno(err, "pass descriptor %d", fd);
		strings_add(arena, args, arena_printf(arena, "--pass-fd=%d:%d", passed, fd));
	}
	if (dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(log, STDERR_FILENO) < 0)
		return fail_errno(err, "set the streams");
	return 0;
}

/* Returns only on failure. The stage has no C library, so a runsc that needs one does not start. */
static int execute(struct arena *arena, const struct runsc_boot *boot, struct strings args,
		   struct error *err)
{
	static char *const environment[] = {NULL};

	if (setsid() < 0)
		return fail_errno(err, "setsid");
	if (process_reset_signals(err) < 0 || stage_enter(err) < 0 ||
	    pass_descriptors(arena, &boot->guest, &args, err) < 0)
		return -1;
	strings_add(arena, &args, RUNSC_CONTAINER);
	syscall(SYS_execveat, boot->program, "", args.items, environment, AT_EMPTY_PATH);
	return errno == ENOENT ? fail(err, "runsc is not a statically linked program")
			       : fail_errno(err, "execute runsc");
}

const char *runsc_last_words(struct arena *arena)
{
	AUTO_CLOSE int log = open(STAGE STAGE_LOG, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[512] = "";
	struct strings lines;

	if (log < 0 || read(log, start, sizeof(start) - 1) <= 0)
		return NULL;
	lines = text_lines(arena, start);
	return lines.count ? text_printable(arena, lines.items[0]) : NULL;
}

static pid_t await_sentry(struct arena *arena, pid_t runsc, struct error *err)
{
	int status = process_reap(runsc);
	struct text digits = {.arena = arena};
	uint32_t pid;

	if (status == SIGKILL)
		return fail(err,
			    "it was killed; is the memory limit too low? Allow 64 MiB or more");
	if (status != 0)
		return fail(err, "%s (status %d; runsc must be release " OLDEST_RUNSC " or later)",
			    runsc_last_words(arena) ?: "it ended; is the memory limit too low?",
			    process_exit_code(status));
	if (file_read(AT_FDCWD, STAGE PID_FILE, KIB, &digits, err) < 0)
		return -1;
	if (!parse_u32(text_string(&digits), &pid) || pid <= 1 || pid > INT32_MAX)
		return fail(err, "runsc wrote no pid");
	return (pid_t)pid;
}

pid_t runsc_boot(struct arena *arena, const struct runsc_boot *boot, struct error *err)
{
	struct served_mounts mounts;
	AUTO_CLOSE int log = open(STAGE STAGE_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	pid_t runsc;

	if (log < 0)
		return fail_errno(err, "make " STAGE STAGE_LOG);
	if (stage_list_mounts(arena, &mounts, err) < 0 ||
	    write_config(arena, boot, &mounts, err) < 0 ||
	    file_create(AT_FDCWD, STAGE STAGE_GUEST, guest_program,
			(size_t)(guest_program_end - guest_program), 0555, err) < 0)
		return -1;
	runsc = fork();
	if (runsc < 0)
		return fail_errno(err, "fork");
	if (runsc > 0)
		return await_sentry(arena, runsc, err);
	execute(arena, boot, command_line(arena, boot, &mounts), err);
	fd_write_all(log, err->text, strlen(err->text));
	_exit(1);
}
