libcontainer_a_SOURCES += \
	libcontainer/view/call.h \
	libcontainer/view/contents.c \
	libcontainer/view/names.c \
	libcontainer/view/nodes.c libcontainer/view/nodes.h \
	libcontainer/view/server.c libcontainer/view/server.h \
	libcontainer/view/status.c \
	libcontainer/view/view.c libcontainer/view/view.h
