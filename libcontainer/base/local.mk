# These headers stand before the C library's, and supply what glibc 2.34 lacks.
AM_CPPFLAGS += -I$(srcdir)/libcontainer/base/libc

libcontainer_a_SOURCES += \
	libcontainer/base/address.c libcontainer/base/address.h \
	libcontainer/base/arena.c libcontainer/base/arena.h \
	libcontainer/base/clock.c libcontainer/base/clock.h \
	libcontainer/base/embed.h \
	libcontainer/base/error.c libcontainer/base/error.h \
	libcontainer/base/fd.c libcontainer/base/fd.h \
	libcontainer/base/file.c libcontainer/base/file.h \
	libcontainer/base/host.c libcontainer/base/host.h \
	libcontainer/base/inroot.c libcontainer/base/inroot.h \
	libcontainer/base/libc/sched.h \
	libcontainer/base/libc/sys/mount.h libcontainer/base/libc/sys/pidfd.h \
	libcontainer/base/library.c libcontainer/base/library.h \
	libcontainer/base/list.c libcontainer/base/list.h \
	libcontainer/base/log.c libcontainer/base/log.h \
	libcontainer/base/mount_table.c libcontainer/base/mount_table.h \
	libcontainer/base/number.c libcontainer/base/number.h \
	libcontainer/base/path.c libcontainer/base/path.h \
	libcontainer/base/process.c libcontainer/base/process.h \
	libcontainer/base/procfs.c libcontainer/base/procfs.h \
	libcontainer/base/socket.c libcontainer/base/socket.h \
	libcontainer/base/text.c libcontainer/base/text.h

UNIT_TESTS += tests/unit/base_files tests/unit/number
