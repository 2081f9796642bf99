# The probe is copied into root file systems that have no C library, so it is static, and
# therefore without sanitizers.
check_PROGRAMS += tests/blackbox/probe
tests_blackbox_probe_SOURCES = \
	tests/blackbox/programs/probe.c \
	tests/blackbox/programs/probe.h \
	tests/blackbox/programs/sockets.c \
	tests/blackbox/programs/terminal.c \
	tests/blackbox/programs/workload.c
tests_blackbox_probe_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
tests_blackbox_probe_LDFLAGS = -static-pie
tests_blackbox_probe_LDADD =
