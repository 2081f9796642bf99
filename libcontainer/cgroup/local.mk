libcontainer_a_SOURCES += \
	libcontainer/cgroup/bpf.c \
	libcontainer/cgroup/bpf.h \
	libcontainer/cgroup/bus.c \
	libcontainer/cgroup/bus.h \
	libcontainer/cgroup/cgroup.c \
	libcontainer/cgroup/cgroup.h \
	libcontainer/cgroup/claim.c \
	libcontainer/cgroup/claim.h \
	libcontainer/cgroup/control.c \
	libcontainer/cgroup/control.h \
	libcontainer/cgroup/descendants.c \
	libcontainer/cgroup/descendants.h \
	libcontainer/cgroup/devices.c \
	libcontainer/cgroup/devices.h \
	libcontainer/cgroup/directories.h \
	libcontainer/cgroup/directories_make.c \
	libcontainer/cgroup/directories_remove.c \
	libcontainer/cgroup/freezer.c \
	libcontainer/cgroup/freezer.h \
	libcontainer/cgroup/hierarchy.c \
	libcontainer/cgroup/hierarchy.h \
	libcontainer/cgroup/joining.c \
	libcontainer/cgroup/limits.c \
	libcontainer/cgroup/limits.h \
	libcontainer/cgroup/limits_v1.c \
	libcontainer/cgroup/limits_v2.c \
	libcontainer/cgroup/limits_versions.h \
	libcontainer/cgroup/members.c \
	libcontainer/cgroup/members.h \
	libcontainer/cgroup/plan.c \
	libcontainer/cgroup/rdt.c \
	libcontainer/cgroup/rdt.h \
	libcontainer/cgroup/saved.c \
	libcontainer/cgroup/settings.c \
	libcontainer/cgroup/settings.h \
	libcontainer/cgroup/stats.c \
	libcontainer/cgroup/stats.h \
	libcontainer/cgroup/subgroup.c \
	libcontainer/cgroup/subgroup.h \
	libcontainer/cgroup/user_scope.c \
	libcontainer/cgroup/user_scope.h \
	libcontainer/cgroup/systemd.c \
	libcontainer/cgroup/systemd.h \
	libcontainer/cgroup/traffic.c \
	libcontainer/cgroup/traffic.h \
	libcontainer/cgroup/unit.c \
	libcontainer/cgroup/unit.h \
	libcontainer/cgroup/unit_annotations.c \
	libcontainer/cgroup/update.c \
	libcontainer/cgroup/usage.c \
	libcontainer/cgroup/usage.h \
	libcontainer/cgroup/vacancy.c \
	libcontainer/cgroup/vacancy.h

redoubt_SOURCES += src/commands/events.c src/commands/update.c

UNIT_TESTS += \
	tests/unit/cgroup_files \
	tests/unit/cgroup_filters \
	tests/unit/cgroup_limits \
	tests/unit/cgroup_unit
EXTRA_DIST += tests/unit/cgroup_test.h
