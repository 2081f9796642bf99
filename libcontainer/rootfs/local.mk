libcontainer_a_SOURCES += \
	libcontainer/rootfs/bind.c \
	libcontainer/rootfs/capped.c libcontainer/rootfs/capped.h \
	libcontainer/rootfs/cgroup_view.c \
	libcontainer/rootfs/devices.c \
	libcontainer/rootfs/filesystem.c \
	libcontainer/rootfs/job_layers.c libcontainer/rootfs/job_layers.h \
	libcontainer/rootfs/job_root.c libcontainer/rootfs/job_root.h \
	libcontainer/rootfs/mountfd.c libcontainer/rootfs/mountfd.h \
	libcontainer/rootfs/mounts.c \
	libcontainer/rootfs/overlay.c libcontainer/rootfs/overlay.h \
	libcontainer/rootfs/parts.h \
	libcontainer/rootfs/plan.c libcontainer/rootfs/plan.h \
	libcontainer/rootfs/points.c \
	libcontainer/rootfs/root.c \
	libcontainer/rootfs/rootfs.c libcontainer/rootfs/rootfs.h \
	libcontainer/rootfs/scratch.c \
	libcontainer/rootfs/seal.c \
	libcontainer/rootfs/served.c libcontainer/rootfs/served.h \
	libcontainer/rootfs/source.c libcontainer/rootfs/source.h \
	libcontainer/rootfs/unshifted.c libcontainer/rootfs/unshifted.h
