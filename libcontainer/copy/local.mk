libcontainer_a_SOURCES += \
	libcontainer/copy/attributes.c libcontainer/copy/attributes.h \
	libcontainer/copy/below.c libcontainer/copy/below.h \
	libcontainer/copy/copy.c libcontainer/copy/copy.h \
	libcontainer/copy/data.c libcontainer/copy/data.h \
	libcontainer/copy/entry.c libcontainer/copy/entry.h \
	libcontainer/copy/leaf.c libcontainer/copy/leaf.h \
	libcontainer/copy/placing.c libcontainer/copy/placing.h \
	libcontainer/copy/remove.c \
	libcontainer/copy/walk.h

UNIT_TESTS += tests/unit/copy_trees
