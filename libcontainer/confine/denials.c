#include "confine/denials.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "confine/confinement.h"
#include "confine/syscall_table.h"

static void record(struct denials *denials, const struct seccomp_data *call, bool fallback)
{
	struct denial denial = {call->arch, (uint32_t)call->nr, fallback};

	denials->total += !fallback;
	for (struct denial *seen = denials->calls; seen < denials->calls + denials->count; seen++) {
		if (seen->architecture == denial.architecture && seen->number == denial.number) {
			seen->fallback &= fallback;
			return;
		}
	}
	if (denials->count < DENIALS_MAX)
		denials->calls[denials->count++] = denial;
}

int denials_answer(const struct confinement *confinement, int listener, struct denials *denials,
		   struct error *err)
{
	struct seccomp_notif request = {0};
	struct seccomp_notif_resp response = {0};
	uint32_t verdict;

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
		return errno == ENOENT || errno == EINTR
			       ? 0
			       : fail_errno(err, "receive a refused call");
	verdict = bpf_run(&confinement->filter.plain, &request.data);
	response.id = request.id;
	response.error = verdict_is_errno(verdict) ? -(int)(verdict & SECCOMP_RET_DATA) : -EPERM;
	record(denials, &request.data, response.error == -ENOSYS || response.error == -EOPNOTSUPP);
	if (TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 &&
	    errno != ENOENT)
		return fail_errno(err, "answer a refused call");
	return 0;
}

struct strings denials_names(struct arena *arena, const struct denials *denials,
			     bool with_fallbacks)
{
	struct strings names = {0};
	struct error ignored;

	for (const struct denial *call = denials->calls; call < denials->calls + denials->count;
	     call++) {
		const char *name = NULL;

		if (call->fallback && !with_fallbacks)
			continue;
		if (libseccomp_load(&ignored) == 0)
			name = syscall_name(arena, call->architecture, call->number);
		if (!name)
			name = arena_printf(arena, "syscall_%u", call->number);
		if (!strings_contain(&names, name))
			strings_add(arena, &names, name);
	}
	return names;
}
