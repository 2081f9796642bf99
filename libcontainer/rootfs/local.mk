libcontainer_a_SOURCES += \
	libcontainer/rootfs/bind.c \
	libcontainer/rootfs/cgroup_view.c \
	libcontainer/rootfs/copy.c \
	libcontainer/rootfs/devices.c \
	libcontainer/rootfs/filesystem.c \
	libcontainer/rootfs/job_root.c libcontainer/rootfs/job_root.h \
	libcontainer/rootfs/layers.c libcontainer/rootfs/layers.h \
	libcontainer/rootfs/mounts.c \
	libcontainer/rootfs/overlay.c \
	libcontainer/rootfs/parts.h \
	libcontainer/rootfs/plan.c libcontainer/rootfs/plan.h \
	libcontainer/rootfs/root.c \
	libcontainer/rootfs/rootfs.c libcontainer/rootfs/rootfs.h \
	libcontainer/rootfs/seal.c \
	libcontainer/rootfs/tree.c libcontainer/rootfs/tree.h \
	libcontainer/rootfs/unshifted.c libcontainer/rootfs/unshifted.h \
	libcontainer/rootfs/user_namespace.c libcontainer/rootfs/user_namespace.h

UNIT_TESTS += tests/unit/rootfs_layers
