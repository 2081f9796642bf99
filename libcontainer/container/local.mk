libcontainer_a_SOURCES += \
	libcontainer/container/audit.c libcontainer/container/audit.h \
	libcontainer/container/building.h \
	libcontainer/container/checkpoint.c libcontainer/container/checkpoint.h \
	libcontainer/container/container.c libcontainer/container/container.h \
	libcontainer/container/control.c \
	libcontainer/container/create.c \
	libcontainer/container/delete.c \
	libcontainer/container/engine_layer.c libcontainer/container/engine_layer.h \
	libcontainer/container/engine_name.c libcontainer/container/engine_name.h \
	libcontainer/container/exec.c \
	libcontainer/container/keeping.c libcontainer/container/keeping.h \
	libcontainer/container/learning.c libcontainer/container/learning.h \
	libcontainer/container/outcome.c libcontainer/container/outcome.h \
	libcontainer/container/kernel.c libcontainer/container/kernel.h \
	libcontainer/container/plan.c libcontainer/container/plan.h \
	libcontainer/container/record.c libcontainer/container/record.h \
	libcontainer/container/remap.c libcontainer/container/remap.h \
	libcontainer/container/restore.c \
	libcontainer/container/start.c \
	libcontainer/container/subject_of.c libcontainer/container/subject_of.h \
	libcontainer/container/usage.c libcontainer/container/usage.h

UNIT_TESTS += tests/unit/container_record tests/unit/container_remap
