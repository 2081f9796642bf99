libcontainer_a_SOURCES += \
	libcontainer/image/account.c libcontainer/image/account.h \
	libcontainer/image/draft.c libcontainer/image/draft.h \
	libcontainer/image/hostile.c libcontainer/image/hostile.h \
	libcontainer/image/image.c libcontainer/image/image.h \
	libcontainer/image/manifest.c libcontainer/image/manifest.h \
	libcontainer/image/pull.c libcontainer/image/pull.h \
	libcontainer/image/reference.c libcontainer/image/reference.h \
	libcontainer/image/registry.c libcontainer/image/registry.h \
	libcontainer/image/shelf.c libcontainer/image/shelf.h \
	libcontainer/image/stock.c libcontainer/image/stock.h \
	libcontainer/image/tool.c libcontainer/image/tool.h \
	libcontainer/image/tool_child.c libcontainer/image/tool_child.h
