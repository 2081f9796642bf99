/*
 * The guest program: the first thing that runs on gVisor's kernel for each process, as its root.
 * runsc applies no filter, limit or umask to a process of `exec`, and turns every error of a filter
 * into EPERM, so this does what confine/ does on the host.
 *
 *     redoubt-guest CHANNEL [FILE VALUE]...
 *
 * It writes each VALUE to a FILE of gVisor's cgroups, and then takes an order on the descriptor
 * CHANNEL. With the CHANNEL 0 it takes none. If a write fails, it exits with the errno.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "gvisor/guest/calls.h"
#include "gvisor/guest/limits.h"
#include "gvisor/guest/supervise.h"

_Noreturn void guest_main(const char *const *stack);

#if defined(__x86_64__)
__asm__(".text\n.globl _start\n_start: mov %rsp, %rdi\ncall guest_main\n");
#else
__asm__(".text\n.globl _start\n_start: mov x0, sp\nbl guest_main\n");
#endif

static void read_exactly(int channel, void *into, size_t size)
{
	for (char *next = into; size;) {
		long got = CALL(SYS_read, channel, next, size);

		if (got <= 0)
			leave(1);
		next += got;
		size -= (size_t)got;
	}
}

static void *allocate(size_t size)
{
	long address =
		CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (address < 0)
		leave(1);
	return (void *)address; /* NOLINT(*-no-int-to-ptr) */
}

static const char *take_string(char **next)
{
	const char *string = *next;

	while (*(*next)++)
		;
	return string;
}

static const char **take_strings(char **next, size_t count)
{
	const char **strings = allocate((count + 1) * sizeof(*strings));

	for (size_t i = 0; i < count; i++)
		strings[i] = take_string(next);
	return strings;
}

static void *take_array(char **next, size_t size)
{
	*next += size;
	return *next - size;
}

static void receive_order(int channel, struct workload_order *order)
{
	const struct guest_order *head = &order->head;
	char *next;

	read_exactly(channel, &order->head, sizeof(order->head));
	next = allocate(head->size);
	read_exactly(channel, next, head->size);
	order->limits = take_array(&next, head->limit_count * sizeof(*order->limits));
	order->offsets = take_array(&next, (size_t)channel * sizeof(*order->offsets));
	order->filter = take_array(&next, head->filter_length * sizeof(*order->filter));
	order->groups = take_array(&next, head->group_count * sizeof(*order->groups));
	order->directory = take_string(&next);
	order->program = take_string(&next);
	order->arguments = take_strings(&next, head->argument_count);
	order->variables = take_strings(&next, head->variable_count);
}

/* The stack holds the count of arguments, and then the arguments. */
void guest_main(const char *const *stack)
{
	static struct workload_order order;
	const char *argument = stack[2];
	int channel = (int)take_number(&argument);
	long changed = stack[3] ? limits_change(stack + 3) : 0;

	if (changed < 0 || !channel)
		leave(changed < 0 ? (int)-changed : 0);
	CALL(SYS_fcntl, channel, F_SETFD, FD_CLOEXEC);
	CALL(SYS_fcntl, channel, F_SETFL, 0);
	report(channel, (struct guest_report){REPORT_HELLO, 0, GUEST_PROTOCOL_VERSION});
	receive_order(channel, &order);
	for (int fd = 0; fd < channel; fd++)
		if (order.offsets[fd] > 0)
			CALL(SYS_lseek, fd, order.offsets[fd], SEEK_SET);
	if (order.head.flags & ORDER_SUPERVISE)
		supervise(&order, channel);
	become_workload(&order, channel);
}
