libcontainer_a_SOURCES += \
	libcontainer/ids/maps.c libcontainer/ids/maps.h \
	libcontainer/ids/user_namespace.c libcontainer/ids/user_namespace.h
