/* libseccomp, loaded on need, and the names and numbers of system calls. */
#pragma once

#include <seccomp.h>

#include "base/arena.h"
#include "base/library.h"

/* The newest call that the profiles in seccomp-profiles/ were written with: file_setattr. */
#define NEWEST_JUDGED_SYSCALL 469

/* On x86-64, numbers from here up belong to the x32 ABI. */
#define X32_FIRST_SYSCALL 0x40000000U

extern struct libseccomp {
	LIBRARY_POINTER(seccomp_arch_add);
	LIBRARY_POINTER(seccomp_arch_native);
	LIBRARY_POINTER(seccomp_export_bpf);
	LIBRARY_POINTER(seccomp_init);
	LIBRARY_POINTER(seccomp_release);
	LIBRARY_POINTER(seccomp_rule_add_array);
	LIBRARY_POINTER(seccomp_syscall_resolve_name_arch);
	LIBRARY_POINTER(seccomp_syscall_resolve_num_arch);
	LIBRARY_POINTER(seccomp_version);
} libseccomp;

/* Everything else here needs this first. */
int libseccomp_load(struct error *err);

/* The file that the library came from; NULL where it is linked in. */
const char *libseccomp_path(void);

/* A call's name, also where it is newer than libseccomp; NULL for a number that has none. */
const char *syscall_name(struct arena *arena, uint32_t architecture, uint32_t number);

/* The 32-bit ABI that the kernel may offer beside the native one, or 0. */
uint32_t syscall_compat_architecture(void);
