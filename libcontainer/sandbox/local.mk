libcontainer_a_SOURCES += \
	libcontainer/sandbox/job.h \
	libcontainer/sandbox/result.h
