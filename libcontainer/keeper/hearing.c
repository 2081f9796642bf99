#include "keeper/hearing.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/procfs.h"
#include "keeper/ration.h"
#include "keeper/set_id.h"

/* "cp -a" makes an allowed call for each set-gid directory, so those count for a fifth. */
#define RELIEF 5

struct hearing hearing_begin(struct arena *arena, const struct charge *charge, int attempts_file)
{
	struct hearing hearing = {
		.learns = attempts_file >= 0,
		.proc = -1,
		.attempts = {.arena = arena, .file = attempts_file, .proc = -1, .root = -1},
	};

	if (charge->confinement) {
		hearing.rules = confine_rules(arena, charge->confinement);
		hearing.reports_denials = confine_reports_denials(charge->confinement);
	}
	return hearing;
}

int hearing_survey(struct hearing *hearing, const struct charge *charge, int root,
		   struct error *err)
{
	struct arena *arena = hearing->attempts.arena;
	bool judges = confine_judges_set_id(charge->confinement);

	if (!judges && !hearing->learns)
		return 0;
	hearing->proc = procfs_open(err);
	if (hearing->proc < 0)
		return -1;

	/* In any other procfs, a caller's pid would be some other process's. */
	if (!text_equal(link_read(arena, hearing->proc, "self"),
			arena_printf(arena, "%d", getpid())))
		return fail(err, "it has no procfs of its own pid namespace");
	if (judges)
		hearing->set_id = set_id_survey(arena, charge, root);
	hearing->attempts.proc = hearing->proc;
	if (hearing->learns && (hearing->attempts.root = fcntl(root, F_DUPFD_CLOEXEC, 0)) < 0)
		return fail_errno(err, "keep the container's root");
	return 0;
}

/* A set-id helper must be able to stand in for any process of the container, on any of its files.
 */
uint64_t hearing_capabilities(const struct hearing *hearing)
{
	return (hearing->set_id ? 1ULL << CAP_KILL | SET_ID_CAPABILITIES : 0) |
	       (hearing->learns ? ATTEMPTS_CAPABILITIES : 0);
}

static void count(const struct denial *denial, struct tally *tally, struct denials *apart)
{
	denials_record(&tally->denials, denial);
	if (apart)
		denials_record(apart, denial);
}

/* Returns whether the policy refused it. */
static bool judge_set_id(struct hearing *hearing, int listener, const struct seccomp_notif *request,
			 int call, uint64_t deadline)
{
	uint64_t before = ration_cpu_time();

	if (set_id_answer(hearing->set_id, call, hearing->proc, listener, request, deadline))
		return true;
	if (!hearing->learns)
		hearing->forgiven += (ration_cpu_time() - before) / RELIEF * (RELIEF - 1);
	return false;
}

bool hearing_answer(struct hearing *hearing, int listener, struct tally *tally,
		    struct denials *apart)
{
	struct seccomp_notif request;
	struct error ignored;
	int received = denials_receive(listener, &request, &ignored);
	struct denial denial;
	uint32_t verdict;

	if (received <= 0)
		return received == 0;
	verdict = bpf_run(&hearing->rules, &request.data);
	denial = denial_of(&request.data, verdict);
	if (hearing->set_id && denial.kind == DENIAL_SET_ID) {
		if (judge_set_id(hearing, listener, &request, verdict_set_id_call(verdict),
				 tally->deadline))
			count(&denial, tally, apart);
		return true;
	}
	if (!verdict_watched_call(verdict))
		count(&denial, tally, apart);
	else if (hearing->attempts.root >= 0)
		attempts_note(&hearing->attempts, verdict_watched_call(verdict), &request);
	return denial_answer(&denial, listener, &request, &ignored) == 0;
}

/* Under a policy that learns, nearly all calls are allowed. */
uint64_t hearing_cpu_time(const struct hearing *hearing)
{
	return (ration_cpu_time() - hearing->forgiven) / (hearing->learns ? RELIEF : 1);
}

void hearing_end(struct hearing *hearing)
{
	fd_close(&hearing->attempts.root);
}
