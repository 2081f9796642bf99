#include "confine/denials.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "confine/confinement.h"
#include "confine/syscall_table.h"

static void record(struct denials *denials, const struct seccomp_data *call, bool fallback)
{
	struct denial denial = {call->arch, (uint32_t)call->nr, 1, fallback};

	denials->total += !fallback;
	for (struct denial *seen = denials->calls; seen < denials->calls + denials->count; seen++) {
		if (seen->architecture == denial.architecture && seen->number == denial.number) {
			seen->count++;
			seen->fallback &= fallback;
			return;
		}
	}
	if (denials->count < DENIALS_MAX)
		denials->calls[denials->count++] = denial;
}

void denials_record(struct denials *denials, const struct seccomp_data *call)
{
	record(denials, call, false);
}

int denials_receive(int listener, struct seccomp_notif *request, struct error *err)
{
	*request = (struct seccomp_notif){0};
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, request) == 0)
		return 1;
	return errno == ENOENT || errno == EINTR ? 0 : fail_errno(err, "receive a refused call");
}

int denials_refuse(const struct confinement *confinement, int listener,
		   const struct seccomp_notif *request, struct denials *denials, struct error *err)
{
	uint32_t verdict = bpf_run(&confinement->filter.plain, &request->data);
	struct seccomp_notif_resp response = {
		.id = request->id,
		.error = verdict_is_errno(verdict) ? -(int)(verdict & SECCOMP_RET_DATA) : -EPERM,
	};

	record(denials, &request->data, response.error == -ENOSYS || response.error == -EOPNOTSUPP);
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
