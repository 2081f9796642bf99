#include "explain/call_lore.h"

#include "base/text.h"

static const struct call_lore lore[] = {
	{"ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp",
	 "lets a process look into the container's others, and take them over"},
	{"clone unshare", "lets it make namespaces, and so reach much more of the kernel",
	 .needs = NEEDS_NESTING},
	{"io_uring_setup",
	 "is a large part of the kernel with many past flaws, and one that no "
	 "filter can look into",
	 "io_uring_enter io_uring_register"},
	{"io_uring_enter io_uring_register", "belongs to io_uring"},
	{"socket socketpair", "opens every socket family and protocol, not only the one it used"},
	{"ioctl", "lets it type into its terminal, which may be yours"},
	{"setsockopt", "lets it load protocols into the kernel"},
	{"personality", "lets it turn off address randomisation"},
	{"bpf perf_event_open userfaultfd modify_ldt vmsplice",
	 "has often been used to attack the kernel"},
	{"add_key keyctl request_key", "reaches the kernel's keyrings, which have no namespace"},
	{"mount umount2 pivot_root setns fsopen fsconfig fsmount fspick move_mount open_tree "
	 "mount_setattr sethostname setdomainname",
	 "lets it change its own mounts or namespaces", .needs = NEEDS_PRIVILEGE},
	{"init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff "
	 "acct settimeofday clock_settime iopl ioperm vhangup open_by_handle_at",
	 "acts on the whole host", .needs = NEEDS_PRIVILEGE},
	{"inotify_init inotify_init1", .along = "inotify_add_watch inotify_rm_watch"},
	{"io_setup", .along = "io_submit io_getevents io_cancel io_destroy"},
	{"shmget", .along = "shmat shmdt shmctl"},
	{"semget", .along = "semop semtimedop semctl"},
	{"msgget", .along = "msgsnd msgrcv msgctl"},
};

const struct call_lore *call_lore(const char *name)
{
	static const struct call_lore plain = {""};
	AUTO_FREE struct arena arena = {0};

	for (size_t i = 0; i < ARRAY_SIZE(lore); i++) {
		struct strings names = text_split(&arena, lore[i].names, " ");

		if (strings_contain(&names, name))
			return &lore[i];
	}
	return &plain;
}
