/*
 * System calls for the guest program, which has no C library: it runs in images that have none, and
 * is part of every start. A failure is a negative errno.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "gvisor/guest/protocol.h"

static inline long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
			 x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
			 x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#else
#error "gVisor runs on x86-64 and arm64 alone"
#endif
}

#define CALL_WITH_SIX(number, a, b, c, d, e, f, ...)                                               \
	raw_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* CALL(SYS_close, fd): with up to six arguments. */
#define CALL(...) CALL_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline _Noreturn void leave(int code)
{
	for (;;)
		CALL(SYS_exit_group, code);
}

static inline void report(int channel, struct guest_report what)
{
	CALL(SYS_write, channel, &what, sizeof(what));
}

/* The number that the text begins with. Moves *text past it. */
static inline long take_number(const char **text)
{
	long number = 0;

	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (**text - '0');
	return number;
}
