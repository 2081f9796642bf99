libcontainer_a_SOURCES += \
	libcontainer/base/sha256.c libcontainer/base/sha256.h \
	libcontainer/state/audit_log.c libcontainer/state/audit_log.h \
	libcontainer/sandbox/host_view.c libcontainer/sandbox/host_view.h \
	libcontainer/sandbox/job.c libcontainer/sandbox/job.h \
	libcontainer/sandbox/job_config.c libcontainer/sandbox/job_config.h \
	libcontainer/sandbox/job_files.c \
	libcontainer/sandbox/job_mounts.c \
	libcontainer/sandbox/job_process.c \
	libcontainer/sandbox/job_state.h \
	libcontainer/sandbox/job_view.c \
	libcontainer/sandbox/job_watch.c \
	libcontainer/sandbox/result.c libcontainer/sandbox/result.h \
	libcontainer/sandbox/job_streams.c libcontainer/sandbox/job_streams.h

redoubt_SOURCES += src/commands/sandbox.c src/commands/sandbox_flags.c src/commands/sandbox_flags.h \
	src/commands/sandbox_result.c src/commands/sandbox_result.h

UNIT_TESTS += tests/unit/audit_log tests/unit/sandbox_job
dist_man_MANS += man/redoubt-sandbox.8
