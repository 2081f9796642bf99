#include "sandbox/result.h"

#include <sys/wait.h>

#include "base/process.h"

enum { STATUS_TIMEOUT = 124 /* as timeout(1) has it */ };

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_EXITED] = "exited",
		[VERDICT_SIGNALED] = "signaled",
		[VERDICT_TIMEOUT] = "timeout",
		[VERDICT_CPU] = "cpu",
		[VERDICT_MEMORY] = "memory",
		[VERDICT_OUTPUT] = "output",
		[VERDICT_COMPILE_ERROR] = "compile_error",
	};

	return names[verdict];
}

void job_result_put_members(struct json_writer *out, const struct job_result *result)
{
	json_put_string(out, "verdict", verdict_name(result->verdict));
	usage_put_members(out, (struct optional_u32){(uint32_t)result->wait_status, true},
			  &result->usage);
}

int job_result_exit_status(const struct job_result *result)
{
	if (result->verdict == VERDICT_TIMEOUT)
		return STATUS_TIMEOUT;
	/* A program can end by itself before its watcher sees that it went too far. */
	if (result->verdict == VERDICT_CPU || result->verdict == VERDICT_OUTPUT)
		return process_exit_code(W_EXITCODE(0, SIGKILL));
	return process_exit_code(result->wait_status);
}
