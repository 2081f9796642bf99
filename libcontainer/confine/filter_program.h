/* Classic BPF as seccomp runs it, and the verdicts that it returns. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_program {
	struct sock_filter *code;
	size_t length;
};

/* The instructions that libseccomp and we emit, beside the conditional jumps. */
enum {
	BPF_OP_LOAD = BPF_LD | BPF_W | BPF_ABS,
	BPF_OP_AND = BPF_ALU | BPF_AND | BPF_K,
	BPF_OP_GOTO = BPF_JMP | BPF_JA,
	BPF_OP_RETURN = BPF_RET | BPF_K,
};

#define OFFSET_OF_NUMBER ((uint32_t)offsetof(struct seccomp_data, nr))
#define OFFSET_OF_ARCHITECTURE ((uint32_t)offsetof(struct seccomp_data, arch))

#define VERDICT_ERRNO(code) (SECCOMP_RET_ERRNO | (code))

#define VERDICT_MAX_ERRNO 0xfffU /* neither the kernel nor libseccomp takes a higher one */

/* For a process that asks for a second listener. */
#define VERDICT_HAS_LISTENER VERDICT_ERRNO(EBUSY)

/* What a filter has to do with a listener of ours. Each includes the one before. */
enum listening {
	LISTEN_NEVER,
	LISTEN_FOR_SET_ID,  /* where the policy judges such modes */
	LISTEN_FOR_DENIALS, /* of the policy's profile, but not for ENOSYS from the newer calls */
	LISTEN_FOR_EVERY_DENIAL,
};

/*
 * Marks on a verdict, above its errno. The kernel never sees them: the program that it gets asks
 * the listener instead, and the listener runs the marked program to find its answer.
 */
enum {
	MARK_REPORTED = 0x8000,
	MARK_CONFIGS_TOO = 0x4000, /* the config's filter gives an error as well */
	MARK_WAIVED = 0x2000,	   /* a policy that learns lets the call go on */
};

/* Under a policy that learns, for a call that would pass if it were not of the 32-bit ABI... */
#define VERDICT_OTHER_ABI (SECCOMP_RET_USER_NOTIF | MARK_REPORTED | MARK_WAIVED)

/* ...and for one that does pass, by its number in confine/watched_calls.h. */
#define VERDICT_WATCHED(number) (VERDICT_OTHER_ABI | (uint32_t)(number))

static inline bool verdict_is_errno(uint32_t verdict)
{
	return (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;
}

/* A question about a set-id mode has the call's number in confine/set_id_calls.h. Else 0. */
static inline int verdict_set_id_call(uint32_t verdict)
{
	bool asks = (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_USER_NOTIF;

	return asks && !(verdict & MARK_REPORTED) ? (int)(verdict & SECCOMP_RET_DATA) : 0;
}

static inline int verdict_watched_call(uint32_t verdict)
{
	return (verdict & ~VERDICT_MAX_ERRNO) == VERDICT_OTHER_ABI
		       ? (int)(verdict & VERDICT_MAX_ERRNO)
		       : 0;
}

/* Whether a conditional jump on a constant is taken: 1 or 0; -1 for any other instruction. */
int bpf_jump_taken(struct sock_filter jump, uint32_t value);

/* The program's verdict on a call. A program that is not well formed kills. */
uint32_t bpf_run(const struct bpf_program *program, const struct seccomp_data *call);
