POLICIES = compat persistent hardened ephemeral untrusted gvisor learn agent

libcontainer_a_SOURCES += \
	libcontainer/policy/advice.c \
	libcontainer/policy/advice.h \
	libcontainer/policy/annotated_keys.c \
	libcontainer/policy/annotated_keys.h \
	libcontainer/policy/annotations.c \
	libcontainer/policy/binds.c \
	libcontainer/policy/binds.h \
	libcontainer/policy/capabilities.c \
	libcontainer/policy/capped.c \
	libcontainer/policy/cgroup_files.c \
	libcontainer/policy/contents.c \
	libcontainer/policy/contents.h \
	libcontainer/policy/core_dumps.c \
	libcontainer/policy/credentials.c \
	libcontainer/policy/devices.c \
	libcontainer/policy/drivers.c \
	libcontainer/policy/empty_network.c \
	libcontainer/policy/empty_network.h \
	libcontainer/policy/engine_rootfs.c \
	libcontainer/policy/engine_rootfs.h \
	libcontainer/policy/engines.c \
	libcontainer/policy/engines.h \
	libcontainer/policy/exposure.c \
	libcontainer/policy/exposure.h \
	libcontainer/policy/facts.c \
	libcontainer/policy/facts.h \
	libcontainer/policy/format.c \
	libcontainer/policy/guarded_paths.c \
	libcontainer/policy/guarded_paths.h \
	libcontainer/policy/guards.c \
	libcontainer/policy/guards.h \
	libcontainer/policy/harden.c \
	libcontainer/policy/hardening.h \
	libcontainer/policy/host_rules.c \
	libcontainer/policy/host_rules.h \
	libcontainer/policy/homes.c \
	libcontainer/policy/homes.h \
	libcontainer/policy/huge_pages.c \
	libcontainer/policy/joined.c \
	libcontainer/policy/limits.c \
	libcontainer/policy/load.c \
	libcontainer/policy/masks.c \
	libcontainer/policy/mounts.c \
	libcontainer/policy/namespaces.c \
	libcontainer/policy/needs.c \
	libcontainer/policy/needs.h \
	libcontainer/policy/pass.c \
	libcontainer/policy/pass.h \
	libcontainer/policy/patterns.c \
	libcontainer/policy/places.c \
	libcontainer/policy/places.h \
	libcontainer/policy/policy.h \
	libcontainer/policy/priority.c \
	libcontainer/policy/quantities.c \
	libcontainer/policy/refusals.c \
	libcontainer/policy/refusals.h \
	libcontainer/policy/set_id.c \
	libcontainer/policy/set_id_files.c \
	libcontainer/policy/set_id_files.h \
	libcontainer/policy/sources.c \
	libcontainer/policy/steps.h \
	libcontainer/policy/values.h \
	libcontainer/policy/wildcards.c \
	libcontainer/policy/wildcards.h

POLICY_FILES = $(POLICIES:%=policies/%.json)
EXTRA_DIST += $(POLICY_FILES)
libcontainer/policy/load.$(OBJEXT): $(POLICY_FILES)

UNIT_TESTS += tests/unit/policy_binds tests/unit/policy_engines tests/unit/policy_harden \
	tests/unit/policy_load tests/unit/policy_bounds tests/unit/policy_fields tests/unit/policy_secrets
EXTRA_DIST += tests/unit/policy_trial.h

dist_man_MANS += man/redoubt-policy.5 man/redoubt-check.8 man/redoubt-explain.8
