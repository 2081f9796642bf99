libcontainer_a_SOURCES += \
	libcontainer/spec/bundle.c \
	libcontainer/spec/mount_options.c libcontainer/spec/mount_options.h \
	libcontainer/spec/process.c libcontainer/spec/process.h \
	libcontainer/spec/resources.c libcontainer/spec/resources.h \
	libcontainer/spec/seccomp.c libcontainer/spec/seccomp.h \
	libcontainer/spec/settle.c \
	libcontainer/spec/spec.c libcontainer/spec/spec.h \
	libcontainer/spec/sysctl.c

UNIT_TESTS += tests/unit/spec_config tests/unit/spec_mount_options
