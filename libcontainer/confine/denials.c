#include "confine/denials.h"

#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "confine/syscall_table.h"

int denials_receive(int listener, struct seccomp_notif *request, struct error *err)
{
	*request = (struct seccomp_notif){0};
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, request) == 0)
		return 1;
	return errno == ENOENT || errno == EINTR ? 0 : fail_errno(err, "receive a refused call");
}

struct denial denial_of(const struct seccomp_data *call, uint32_t verdict)
{
	struct denial denial = {call->arch, (uint32_t)call->nr, 1, DENIAL_PROFILE, EPERM};

	if (verdict == VERDICT_OTHER_ABI)
		return (struct denial){call->arch, 0, 1, DENIAL_WAIVED_ABI, 0};
	if (verdict_watched_call(verdict))
		denial.kind = DENIAL_WAIVED;
	if (verdict_set_id_call(verdict))
		denial.kind = DENIAL_SET_ID;
	if (!verdict_is_errno(verdict))
		return denial;
	denial.error = verdict & VERDICT_MAX_ERRNO;
	if (verdict & MARK_CONFIGS_TOO)
		denial.kind = DENIAL_CONFIGS_TOO;
	else if (verdict & MARK_WAIVED)
		denial.kind = DENIAL_WAIVED;
	else if (verdict == (VERDICT_HAS_LISTENER | MARK_REPORTED))
		denial.kind = DENIAL_LISTENER;
	return denial;
}

/* The verdict came from the call's registers alone, which its process cannot change meanwhile. */
int denial_answer(const struct denial *denial, int listener, const struct seccomp_notif *request,
		  struct error *err)
{
	struct seccomp_notif_resp response = {.id = request->id};

	if (denial_is_waived(denial))
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		response.error = -denial->error;
	if (TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 &&
	    errno != ENOENT)
		return fail_errno(err, "answer a refused call");
	return 0;
}

static bool are_alike(const struct denial *a, const struct denial *b)
{
	return a->architecture == b->architecture && a->number == b->number && a->kind == b->kind &&
	       a->error == b->error;
}

/* Another process may be reading, so an entry is whole before it counts. */
void denials_record(struct denials *denials, const struct denial *denial)
{
	size_t count = MIN(denials->count, DENIALS_MAX);

	if (!denial_is_waived(denial) && !denial_is_fallback(denial))
		denials->total += denial->count;
	for (struct denial *seen = denials->calls; seen < denials->calls + count; seen++) {
		if (are_alike(seen, denial)) {
			seen->count += denial->count;
			return;
		}
	}
	if (count == DENIALS_MAX)
		return;
	denials->calls[count] = *denial;
	__atomic_store_n(&denials->count, count + 1, __ATOMIC_RELEASE);
}

bool denial_is_waived(const struct denial *denial)
{
	return denial->kind == DENIAL_WAIVED || denial->kind == DENIAL_WAIVED_ABI;
}

bool denial_is_fallback(const struct denial *denial)
{
	return denial->error == ENOSYS || denial->error == EOPNOTSUPP;
}

const char *denial_name(struct arena *arena, const struct denial *denial)
{
	const char *name = NULL;
	struct error ignored;

	if (libseccomp_load(&ignored) == 0)
		name = syscall_name(arena, denial->architecture, denial->number);
	return name ? name : arena_printf(arena, "syscall_%u", denial->number);
}
