#include "serve/fibers/fiber.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <ucontext.h>

#include "base/list.h"
#include "base/number.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>

/* The sanitizer warns on stderr of any swapcontext(), even one that it has been told of. */
static void switch_context(ucontext_t *from, const ucontext_t *to)
{
	volatile bool is_back = false;

	getcontext(from);
	if (is_back)
		return;
	is_back = true;
	setcontext(to);
}
#else
#define switch_context swapcontext
#define __sanitizer_start_switch_fiber(...) ((void)0)
#define __sanitizer_finish_switch_fiber(...) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(...) ((void)0)
#endif

/* Only the pages that a fiber touches take memory. */
#define GUARD_BYTES (64 * KIB)
#define STACK_BYTES (448 * KIB)
#define MAPPING_BYTES (GUARD_BYTES + STACK_BYTES + sizeof(struct fiber))

/* It lies above its own stack. */
struct fiber {
	TAILQ_ENTRY(fiber) link;
	ucontext_t own, caller;
	const void *caller_stack; /* these two are for AddressSanitizer */
	size_t caller_stack_size;
	void (*run)(void *argument);
	void *argument;
	uint64_t deadline;
	bool woken, cancelled, ended;
	struct fiber *next_for_lock;
};

static TAILQ_HEAD(, fiber) fibers = TAILQ_HEAD_INITIALIZER(fibers);
static struct fiber *running;
static int watch = -1;

int fibers_init(struct error *err)
{
	watch = epoll_create1(EPOLL_CLOEXEC);
	return watch < 0 ? fail_errno(err, "make an epoll instance") : 0;
}

int fibers_descriptor(void)
{
	return watch;
}

static char *stack_of(struct fiber *fiber)
{
	return (char *)fiber - STACK_BYTES;
}

static void give_turn(struct fiber *fiber)
{
	struct fiber *outer = running;
	__attribute__((unused)) void *shadow = NULL;

	running = fiber;
	__sanitizer_start_switch_fiber(&shadow, stack_of(fiber), STACK_BYTES);
	switch_context(&fiber->caller, &fiber->own);
	__sanitizer_finish_switch_fiber(shadow, NULL, NULL);
	running = outer;
}

static void end_turn(void)
{
	struct fiber *self = running;
	__attribute__((unused)) void *shadow = NULL;

	__sanitizer_start_switch_fiber(self->ended ? NULL : &shadow, self->caller_stack,
				       self->caller_stack_size);
	switch_context(&self->own, &self->caller);
	__sanitizer_finish_switch_fiber(shadow, &self->caller_stack, &self->caller_stack_size);
}

static void enter(void)
{
	struct fiber *self = running;

	__sanitizer_finish_switch_fiber(NULL, &self->caller_stack, &self->caller_stack_size);
	self->run(self->argument);
	self->ended = true;
	end_turn();
}

static void free_if_ended(struct fiber *fiber)
{
	if (!fiber->ended)
		return;
	TAILQ_REMOVE(&fibers, fiber, link);
	ASAN_UNPOISON_MEMORY_REGION(stack_of(fiber), STACK_BYTES);
	munmap(stack_of(fiber) - GUARD_BYTES, MAPPING_BYTES);
}

static void make_context(struct fiber *fiber)
{
	getcontext(&fiber->own);
	fiber->own.uc_stack = (stack_t){.ss_sp = stack_of(fiber), .ss_size = STACK_BYTES};
	makecontext(&fiber->own, enter, 0);
}

void fiber_start(void (*run)(void *argument), void *argument)
{
	char *mapping = mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	struct fiber *fiber;

	if (mapping == MAP_FAILED || mprotect(mapping, GUARD_BYTES, PROT_NONE) < 0)
		out_of_memory();
	fiber = (struct fiber *)(void *)(mapping + GUARD_BYTES + STACK_BYTES);
	fiber->run = run;
	fiber->argument = argument;
	make_context(fiber);
	TAILQ_INSERT_TAIL(&fibers, fiber, link);
	give_turn(fiber);
	free_if_ended(fiber);
}

uint64_t fibers_deadline(void)
{
	uint64_t first = NO_DEADLINE;

	for (struct fiber *fiber = TAILQ_FIRST(&fibers); fiber; fiber = TAILQ_NEXT(fiber, link))
		first = MIN(first, fiber->woken ? 0 : fiber->deadline);
	return first;
}

void fibers_run(void)
{
	struct epoll_event events[64];
	int count = TAILQ_EMPTY(&fibers) ? 0 : epoll_wait(watch, events, ARRAY_SIZE(events), 0);
	uint64_t now = clock_now();

	for (int i = 0; i < count; i++)
		fiber_wake(events[i].data.ptr);
	for (struct fiber *fiber = TAILQ_FIRST(&fibers), *next; fiber; fiber = next) {
		if (fiber->woken || fiber->deadline <= now)
			give_turn(fiber);
		next = TAILQ_NEXT(fiber, link);
		free_if_ended(fiber);
	}
}

struct fiber *fiber_self(void)
{
	return running;
}

bool fiber_await(const struct pollfd *events, size_t count, uint64_t deadline)
{
	struct fiber *self = running;

	for (size_t i = 0; i < count; i++)
		if (epoll_ctl(watch, EPOLL_CTL_ADD, events[i].fd,
			      &(struct epoll_event){(uint32_t)events[i].events, {.ptr = self}}) < 0)
			out_of_memory();
	self->woken = false;
	self->deadline = deadline;
	end_turn();
	for (size_t i = 0; i < count; i++)
		epoll_ctl(watch, EPOLL_CTL_DEL, events[i].fd, NULL);
	return clock_now() < deadline;
}

void fiber_yield(void)
{
	fiber_await(NULL, 0, 0);
}

void fiber_wake(struct fiber *fiber)
{
	fiber->woken = true;
}

void fiber_cancel(struct fiber *fiber)
{
	fiber->cancelled = true;
	fiber_wake(fiber);
}

bool fiber_is_cancelled(void)
{
	return running->cancelled;
}

struct fiber_lock *fiber_lock(struct fiber_lock *lock)
{
	struct fiber *self = running;

	if (!lock->holder) {
		lock->holder = self;
		return lock;
	}
	/* Those who wait form a ring, in which the last points to the first. */
	self->next_for_lock = lock->last ? lock->last->next_for_lock : self;
	if (lock->last)
		lock->last->next_for_lock = self;
	lock->last = self;
	while (lock->holder != self)
		fiber_await(NULL, 0, NO_DEADLINE);
	return lock;
}

void fiber_unlock(struct fiber_lock **held)
{
	struct fiber_lock *lock = *held;
	struct fiber *first = lock->last ? lock->last->next_for_lock : NULL;

	lock->holder = first;
	if (!first)
		return;
	lock->last->next_for_lock = first->next_for_lock;
	if (first == lock->last)
		lock->last = NULL;
	fiber_wake(first);
}
