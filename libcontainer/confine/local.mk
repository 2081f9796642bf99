libcontainer_a_SOURCES += \
	libcontainer/confine/apparmor.c libcontainer/confine/apparmor.h \
	libcontainer/confine/config_filter.c libcontainer/confine/config_filter.h \
	libcontainer/confine/confine.c libcontainer/confine/confine.h \
	libcontainer/confine/confinement.h \
	libcontainer/confine/credentials.c libcontainer/confine/credentials.h \
	libcontainer/confine/decision.c libcontainer/confine/decision.h \
	libcontainer/confine/denials.c libcontainer/confine/denials.h \
	libcontainer/confine/filter.c libcontainer/confine/filter.h \
	libcontainer/confine/filter_cache.c libcontainer/confine/filter_cache.h \
	libcontainer/confine/filter_compile.c libcontainer/confine/filter_compile.h \
	libcontainer/confine/filter_program.c libcontainer/confine/filter_program.h \
	libcontainer/confine/keyring.c \
	libcontainer/confine/limits.c \
	libcontainer/confine/passwd.c libcontainer/confine/passwd.h \
	libcontainer/confine/policy_filter.c libcontainer/confine/policy_filter.h \
	libcontainer/confine/scheduling.c libcontainer/confine/scheduling.h \
	libcontainer/confine/selinux.c libcontainer/confine/selinux.h \
	libcontainer/confine/set_id_calls.c libcontainer/confine/set_id_calls.h \
	libcontainer/confine/watched_calls.c libcontainer/confine/watched_calls.h \
	libcontainer/confine/syscall_table.c libcontainer/confine/syscall_table.h

SECCOMP_PROFILES = seccomp-profiles/strict.json seccomp-profiles/untrusted.json \
	seccomp-profiles/runsc.json
EXTRA_DIST += $(SECCOMP_PROFILES)
libcontainer/confine/policy_filter.$(OBJEXT): $(SECCOMP_PROFILES)

apparmordir = $(sysconfdir)/apparmor.d
dist_apparmor_DATA = deploy/apparmor/redoubt-default deploy/apparmor/redoubt-gvisor
libcontainer/confine/apparmor.$(OBJEXT): $(dist_apparmor_DATA)

# Only AppArmor 4 can parse this one, so the package links it into place where that is installed.
apparmor4dir = $(datadir)/redoubt/apparmor
dist_apparmor4_DATA = deploy/apparmor/redoubt
EXTRA_DIST += debian/redoubt.postinst debian/redoubt.postrm

UNIT_TESTS += tests/unit/confine_cache tests/unit/confine_denials tests/unit/confine_filter \
	tests/unit/confine_overlap tests/unit/confine_passwd tests/unit/confine_profiles

# It runs in root file systems that have no C library.
check_PROGRAMS += tests/blackbox/knock
tests_blackbox_knock_SOURCES = tests/blackbox/programs/knock.c
tests_blackbox_knock_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
tests_blackbox_knock_LDFLAGS = -static-pie
tests_blackbox_knock_LDADD =

check_PROGRAMS += tests/blackbox/modes
tests_blackbox_modes_SOURCES = tests/blackbox/programs/modes.c
tests_blackbox_modes_CFLAGS = $(tests_blackbox_knock_CFLAGS)
tests_blackbox_modes_LDFLAGS = $(tests_blackbox_knock_LDFLAGS)
tests_blackbox_modes_LDADD =
