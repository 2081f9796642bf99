libcontainer_a_SOURCES += \
	libcontainer/launch/backend.h \
	libcontainer/gvisor/adapt.c libcontainer/gvisor/adapt.h \
	libcontainer/gvisor/attendant.c libcontainer/gvisor/attendant.h \
	libcontainer/gvisor/gvisor.c libcontainer/gvisor/gvisor.h \
	libcontainer/gvisor/orders.c libcontainer/gvisor/orders.h \
	libcontainer/gvisor/requests.c libcontainer/gvisor/requests.h \
	libcontainer/gvisor/runsc.c libcontainer/gvisor/runsc.h \
	libcontainer/gvisor/sentry.c libcontainer/gvisor/sentry.h \
	libcontainer/gvisor/stage.c libcontainer/gvisor/stage.h \
	libcontainer/gvisor/watch.c libcontainer/gvisor/watch.h

# The guest program is compiled into the library. It has no C library, so the flags for hardening
# and sanitizers, which need one, are not for it. Where gVisor does not run, it is an empty file.
GUEST_CODE = libcontainer/gvisor/guest/become.c libcontainer/gvisor/guest/limits.c \
	libcontainer/gvisor/guest/main.c libcontainer/gvisor/guest/relay.c \
	libcontainer/gvisor/guest/supervise.c libcontainer/gvisor/guest/trace.c
GUEST_INCLUDES = libcontainer/gvisor/guest/become.h libcontainer/gvisor/guest/calls.h \
	libcontainer/gvisor/guest/limits.h libcontainer/gvisor/guest/relay.h \
	libcontainer/gvisor/guest/protocol.h libcontainer/gvisor/guest/supervise.h \
	libcontainer/gvisor/guest/trace.h
EXTRA_DIST += $(GUEST_CODE) $(GUEST_INCLUDES)
CLEANFILES += libcontainer/gvisor/redoubt-guest

libcontainer/gvisor/runsc.$(OBJEXT): libcontainer/gvisor/redoubt-guest
libcontainer/gvisor/redoubt-guest: $(GUEST_CODE) $(GUEST_INCLUDES)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && case $$($(CC) -dumpmachine) in \
	x86_64-*x32) : >$@ ;; \
	x86_64-* | aarch64-*) $(CC) -std=gnu11 $(WARNINGS) -O2 -D_GNU_SOURCE -U_FORTIFY_SOURCE \
		-I$(srcdir)/libcontainer -ffreestanding -fno-stack-protector -fno-pie \
		-nostdlib -static -s -Wl,-z,noexecstack -o $@ $(GUEST_CODE:%=$(srcdir)/%) ;; \
	*) : >$@ ;; \
	esac
