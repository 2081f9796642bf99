libcontainer_a_SOURCES += \
	libcontainer/image/account.h libcontainer/image/image.h
