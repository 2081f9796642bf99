libcontainer_a_SOURCES += \
	libcontainer/state/history.c libcontainer/state/history.h \
	libcontainer/state/id_pool.c libcontainer/state/id_pool.h \
	libcontainer/state/lease.c libcontainer/state/lease.h \
	libcontainer/state/roots.c libcontainer/state/roots.h \
	libcontainer/state/store.c libcontainer/state/store.h

UNIT_TESTS += tests/unit/state_leases
