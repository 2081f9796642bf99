libcontainer_a_SOURCES += \
	libcontainer/launch/answers.c libcontainer/launch/answers.h \
	libcontainer/launch/binary.c libcontainer/launch/binary.h \
	libcontainer/launch/birth.c libcontainer/launch/birth.h \
	libcontainer/launch/channel.c libcontainer/launch/channel.h \
	libcontainer/launch/child.c libcontainer/launch/child.h \
	libcontainer/launch/enclosure.c libcontainer/launch/enclosure.h \
	libcontainer/launch/file_ids.c libcontainer/launch/file_ids.h \
	libcontainer/launch/gate.c libcontainer/launch/gate.h \
	libcontainer/launch/hooks.c libcontainer/launch/hooks.h \
	libcontainer/launch/launch.c libcontainer/launch/launch.h \
	libcontainer/launch/namespaces.c libcontainer/launch/namespaces.h \
	libcontainer/launch/network.c libcontainer/launch/network.h \
	libcontainer/launch/order.h \
	libcontainer/launch/phases.c libcontainer/launch/phases.h \
	libcontainer/launch/program.c libcontainer/launch/program.h \
	libcontainer/launch/reaper.c libcontainer/launch/reaper.h \
	libcontainer/launch/relay.c libcontainer/launch/relay.h \
	libcontainer/launch/report.c libcontainer/launch/report.h \
	libcontainer/launch/spawn.c libcontainer/launch/spawn.h \
	libcontainer/launch/stand_in.h \
	libcontainer/launch/steps.h \
	libcontainer/launch/steps_container.c \
	libcontainer/launch/steps_process.c \
	libcontainer/launch/streams.c libcontainer/launch/streams.h \
	libcontainer/launch/sysctls.c libcontainer/launch/sysctls.h \
	libcontainer/launch/workload.c libcontainer/launch/workload.h

UNIT_TESTS += tests/unit/launch_channel tests/unit/launch_phases
