POLICIES = compat persistent hardened ephemeral untrusted

libcontainer_a_SOURCES += \
	libcontainer/policy/annotated_keys.c \
	libcontainer/policy/annotated_keys.h \
	libcontainer/policy/annotations.c \
	libcontainer/policy/binds.c \
	libcontainer/policy/credentials.c \
	libcontainer/policy/devices.c \
	libcontainer/policy/empty_network.c \
	libcontainer/policy/empty_network.h \
	libcontainer/policy/engines.c \
	libcontainer/policy/engines.h \
	libcontainer/policy/facts.c \
	libcontainer/policy/facts.h \
	libcontainer/policy/format.c \
	libcontainer/policy/harden.c \
	libcontainer/policy/hardening.h \
	libcontainer/policy/limits.c \
	libcontainer/policy/load.c \
	libcontainer/policy/mounts.c \
	libcontainer/policy/namespaces.c \
	libcontainer/policy/pass.c \
	libcontainer/policy/pass.h \
	libcontainer/policy/patterns.c \
	libcontainer/policy/policy.h \
	libcontainer/policy/quantities.c \
	libcontainer/policy/sources.c \
	libcontainer/policy/steps.h \
	libcontainer/policy/values.h

POLICY_FILES = $(POLICIES:%=policies/%.json)
EXTRA_DIST += $(POLICY_FILES)
libcontainer/policy/load.$(OBJEXT): $(POLICY_FILES)

UNIT_TESTS += tests/unit/policy_binds tests/unit/policy_engines tests/unit/policy_harden \
	tests/unit/policy_load
EXTRA_DIST += tests/unit/policy_trial.h

dist_man_MANS += man/redoubt-policy.5 man/redoubt-check.8 man/redoubt-explain.8
