libcontainer_a_SOURCES += \
	libcontainer/base/sha256.c libcontainer/base/sha256.h \
	libcontainer/state/audit_log.c libcontainer/state/audit_log.h \
	libcontainer/sandbox/execution.c libcontainer/sandbox/execution.h \
	libcontainer/sandbox/execution_guest.c \
	libcontainer/sandbox/other_kernel.c libcontainer/sandbox/other_kernel.h \
	libcontainer/sandbox/execution_state.h \
	libcontainer/sandbox/execution_streams.c libcontainer/sandbox/execution_streams.h \
	libcontainer/sandbox/execution_verdict.c \
	libcontainer/sandbox/host_view.c libcontainer/sandbox/host_view.h \
	libcontainer/sandbox/job.c libcontainer/sandbox/job.h \
	libcontainer/sandbox/job_config.c libcontainer/sandbox/job_config.h \
	libcontainer/sandbox/job_files.c \
	libcontainer/sandbox/job_limits.c libcontainer/sandbox/job_limits.h \
	libcontainer/sandbox/job_mounts.c \
	libcontainer/sandbox/job_process.c \
	libcontainer/sandbox/job_run.c \
	libcontainer/sandbox/job_state.h \
	libcontainer/sandbox/job_view.c \
	libcontainer/sandbox/result.c libcontainer/sandbox/result.h \
	libcontainer/sandbox/skeleton.c libcontainer/sandbox/skeleton.h

redoubt_SOURCES += src/commands/sandbox.c src/commands/sandbox_flags.c src/commands/sandbox_flags.h \
	src/commands/sandbox_result.c src/commands/sandbox_result.h src/commands/sandbox_choices.c \
	src/commands/sandbox_watching.c src/commands/sandbox_watching.h

UNIT_TESTS += tests/unit/audit_log tests/unit/sandbox_job
dist_man_MANS += man/redoubt-sandbox.8
