#include "workspace/attendants.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"

int attendant_note(int dir, const char *name, struct attendant attendant, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	uint64_t start_time;
	const char *note;

	if (process_start_time(attendant.pid, &start_time, err) < 0)
		return -1;
	note = arena_printf(&arena, "%d %" PRIu64 " %" PRIu64, attendant.pid, start_time,
			    attendant.value);
	if (symlinkat(note, dir, name) < 0 &&
	    (errno != EEXIST || unlinkat(dir, name, 0) < 0 || symlinkat(note, dir, name) < 0))
		return fail_errno(err, "write %s", name);
	return 0;
}

int attendant_open(int dir, const char *name, struct attendant *attendant, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings words = text_split(&arena, link_read(&arena, dir, name) ?: "", " ");
	uint64_t start_time;
	uint32_t pid;

	if (words.count != 3 || !parse_u32(words.items[0], &pid) ||
	    !parse_u64(words.items[1], &start_time) ||
	    !parse_u64(words.items[2], &attendant->value))
		return fail_code(err, ENOENT, "there is no %s", name);
	attendant->pid = (pid_t)pid;
	return process_open(attendant->pid, start_time, err);
}

void attendant_end(int dir, const char *name)
{
	struct attendant attendant;
	struct error gone;
	AUTO_CLOSE int pidfd = attendant_open(dir, name, &attendant, &gone);

	if (pidfd >= 0 && attendant.pid != getpid() &&
	    pidfd_send_signal(pidfd, SIGKILL, NULL, 0) == 0)
		process_await_end(pidfd, deadline_after(10 * NS_PER_SECOND));
}
