# One non-recursive build. Each folder lists its own files in a local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/libcontainer -I$(srcdir)/src \
	$(YAJL_CFLAGS) $(CAP_CFLAGS) $(SECCOMP_CFLAGS) $(SELINUX_CFLAGS) $(APPARMOR_CFLAGS) \
	$(SYSTEMD_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes -Wimplicit-fallthrough -Wno-missing-field-initializers
AM_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(ZERO_LOCALS) -fvisibility=hidden -Wa,-I$(srcdir)
AM_LDFLAGS = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
LDADD = libcontainer.a $(YAJL_LIBS) $(CAP_LIBS)

if WERROR
AM_CFLAGS += -Werror
endif
if SANITIZERS
AM_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
AM_CPPFLAGS += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=$(FORTIFY_LEVEL)
endif

noinst_LIBRARIES = libcontainer.a
libcontainer_a_SOURCES =
bin_PROGRAMS =
redoubt_SOURCES =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
UNIT_TESTS =
dist_man_MANS =
CLEANFILES =
EXTRA_DIST = LICENSE

include libcontainer/base/local.mk
include libcontainer/copy/local.mk
include libcontainer/json/local.mk
include libcontainer/spec/local.mk
include libcontainer/policy/local.mk
include libcontainer/state/local.mk
include libcontainer/cgroup/local.mk
include libcontainer/ids/local.mk
include libcontainer/layer/local.mk
include libcontainer/rootfs/local.mk
include libcontainer/confine/local.mk
include libcontainer/launch/local.mk
include libcontainer/gvisor/local.mk
include libcontainer/keeper/local.mk
include libcontainer/proxy/local.mk
include libcontainer/view/local.mk
include libcontainer/checkpoint/local.mk
include libcontainer/container/local.mk
include libcontainer/image/local.mk
include libcontainer/sandbox/local.mk
include libcontainer/workspace/local.mk
include src/local.mk
include src/serve/local.mk
include src/setup/local.mk
include src/survey/local.mk
include bench/local.mk
include deploy/local.mk
include tests/local.mk
include tests/blackbox/local.mk
include tests/engines/differential/local.mk
include tests/lint.mk
