#include "gvisor/requests.h"

#include <sys/pidfd.h>

/* The signal's value has the kind in its low bits, and above them the request's value plus one. */
#define KIND_BITS 4
#define LARGEST_VALUE (INT64_MAX >> KIND_BITS)

int request_send(int init, struct request request, struct error *err)
{
	uint64_t value = request.value < 0 || request.value > LARGEST_VALUE ? 0 : request.value + 1;
	uintptr_t packed = (uintptr_t)(value << KIND_BITS | request.kind);
	siginfo_t signal = {.si_signo = REQUEST_CARRIER, .si_code = SI_QUEUE};

	signal.si_ptr = (void *)packed; /* NOLINT(*-no-int-to-ptr) */
	if (pidfd_send_signal(init, REQUEST_CARRIER, &signal, 0) < 0)
		return fail_errno(err, "signal the container");
	return 0;
}

bool request_read(const struct signalfd_siginfo *signal, struct request *request)
{
	uint64_t kind = signal->ssi_ptr & ((1 << KIND_BITS) - 1);

	if (signal->ssi_signo != (uint32_t)REQUEST_CARRIER || signal->ssi_code != SI_QUEUE ||
	    kind >= REQUEST_KINDS)
		return false;
	*request = (struct request){kind, (int64_t)(signal->ssi_ptr >> KIND_BITS) - 1};
	return true;
}

size_t requests_for_limits(const struct resources *limits, struct request requests[REQUEST_LIMITS])
{
	const int64_t values[REQUEST_LIMITS] = {
		[REQUEST_PIDS] = limits->pids.limit.value,
		[REQUEST_MEMORY] = limits->memory.limit.value,
		[REQUEST_CPU_PERIOD] = (int64_t)limits->cpu.period.value,
		[REQUEST_CPU_QUOTA] = limits->cpu.quota.value,
	};
	size_t count = 0;

	for (enum request_kind kind = 0; kind < REQUEST_LIMITS; kind++)
		if (values[kind])
			requests[count++] = (struct request){kind, values[kind]};
	return count;
}
