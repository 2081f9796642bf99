#include "confine/syscall_table.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/list.h"

struct libseccomp libseccomp;

static const struct library_symbol symbols[] = {
	LIBRARY_SYMBOL(libseccomp, seccomp_arch_add),
	LIBRARY_SYMBOL(libseccomp, seccomp_arch_native),
	LIBRARY_SYMBOL(libseccomp, seccomp_export_bpf),
	LIBRARY_SYMBOL(libseccomp, seccomp_init),
	LIBRARY_SYMBOL(libseccomp, seccomp_release),
	LIBRARY_SYMBOL(libseccomp, seccomp_rule_add_array),
	LIBRARY_SYMBOL(libseccomp, seccomp_syscall_resolve_name_arch),
	LIBRARY_SYMBOL(libseccomp, seccomp_syscall_resolve_num_arch),
	LIBRARY_SYMBOL(libseccomp, seccomp_version),
	{0},
};

/* Calls that libseccomp 2.5 may not know. From 424 up, a call has one number everywhere. */
/* clang-format off */
static const struct named_value recent_syscalls[] = {
#ifdef __x86_64__
	{"uretprobe", 335}, {"uprobe", 336},
#endif
	{"quotactl_fd", 443}, {"landlock_create_ruleset", 444}, {"landlock_add_rule", 445},
	{"landlock_restrict_self", 446}, {"memfd_secret", 447}, {"process_mrelease", 448},
	{"futex_waitv", 449}, {"set_mempolicy_home_node", 450}, {"cachestat", 451},
	{"fchmodat2", 452}, {"map_shadow_stack", 453}, {"futex_wake", 454}, {"futex_wait", 455},
	{"futex_requeue", 456}, {"statmount", 457}, {"listmount", 458}, {"lsm_get_self_attr", 459},
	{"lsm_set_self_attr", 460}, {"lsm_list_modules", 461}, {"mseal", 462}, {"setxattrat", 463},
	{"getxattrat", 464}, {"listxattrat", 465}, {"removexattrat", 466}, {"open_tree_attr", 467},
	{"file_getattr", 468}, {"file_setattr", NEWEST_JUDGED_SYSCALL},
	{0},
};
/* clang-format on */

int libseccomp_load(struct error *err)
{
	return library_load("libseccomp.so.2", symbols, err);
}

const char *libseccomp_path(void)
{
#ifdef LINK_LIBRARIES
	return NULL;
#else
	Dl_info info;

	return dladdr(libseccomp.seccomp_version(), &info) ? info.dli_fname : NULL;
#endif
}

const char *syscall_name(struct arena *arena, uint32_t architecture, uint32_t number)
{
	const char *name;
	char *found;

	/* libseccomp has negative numbers of its own, for calls that an architecture lacks. */
	if (number > INT32_MAX)
		return NULL;
	found = libseccomp.seccomp_syscall_resolve_num_arch(architecture, (int)number);
	if (!found)
		return named_value_name(recent_syscalls, (int)number);
	name = arena_strdup(arena, found);
	free(found);
	return name;
}

uint32_t syscall_compat_architecture(void)
{
	switch (libseccomp.seccomp_arch_native()) {
	case SCMP_ARCH_X86_64:
		return SCMP_ARCH_X86;
	case SCMP_ARCH_AARCH64:
		return SCMP_ARCH_ARM;
	default:
		return 0;
	}
}
