libcontainer_a_SOURCES += \
	libcontainer/base/sha256.c libcontainer/base/sha256.h \
	libcontainer/state/audit_log.c libcontainer/state/audit_log.h \
	libcontainer/sandbox/job.h \
	libcontainer/sandbox/result.h
