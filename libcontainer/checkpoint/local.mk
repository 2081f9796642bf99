libcontainer_a_SOURCES += \
	libcontainer/checkpoint/cgroup_yard.c libcontainer/checkpoint/cgroup_yard.h \
	libcontainer/checkpoint/criu.c libcontainer/checkpoint/criu.h \
	libcontainer/checkpoint/criu_log.c libcontainer/checkpoint/criu_log.h \
	libcontainer/checkpoint/dump.c libcontainer/checkpoint/dump.h \
	libcontainer/checkpoint/manifest.c libcontainer/checkpoint/manifest.h \
	libcontainer/checkpoint/mount_roles.c libcontainer/checkpoint/mount_roles.h \
	libcontainer/checkpoint/protobuf.c libcontainer/checkpoint/protobuf.h \
	libcontainer/checkpoint/rejoin.c libcontainer/checkpoint/rejoin.h \
	libcontainer/checkpoint/revival.c libcontainer/checkpoint/revival.h \
	libcontainer/checkpoint/rpc_options.c libcontainer/checkpoint/rpc_options.h \
	libcontainer/checkpoint/saved_files.c libcontainer/checkpoint/saved_files.h \
	libcontainer/checkpoint/shadow.c libcontainer/checkpoint/shadow.h \
	libcontainer/checkpoint/staging.c libcontainer/checkpoint/staging.h \
	libcontainer/checkpoint/stdio_pipes.c libcontainer/checkpoint/stdio_pipes.h \
	libcontainer/checkpoint/subject.h \
	libcontainer/checkpoint/unsavable.c libcontainer/checkpoint/unsavable.h
