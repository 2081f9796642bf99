noinst_LIBRARIES += libsetup.a
libsetup_a_SOURCES = \
	src/setup/block.c src/setup/block.h \
	src/setup/containerd.c \
	src/setup/crio.c \
	src/setup/docker.c \
	src/setup/files.c src/setup/files.h \
	src/setup/json_edit.c src/setup/json_edit.h \
	src/setup/own_policy.c src/setup/own_policy.h \
	src/setup/podman.c \
	src/setup/policy_trial.c src/setup/policy_trial.h \
	src/setup/setup.c src/setup/setup.h \
	src/setup/toml.c src/setup/toml.h
AM_CPPFLAGS += -DBUILT_IN_POLICIES='"$(POLICIES)"'

redoubt_SOURCES += src/commands/setup.c
redoubt_LDADD += libsetup.a $(LDADD)

UNIT_TESTS += tests/unit/setup_edit
tests_unit_setup_edit_LDADD = libsetup.a $(LDADD)

bin_PROGRAMS += containerd-shim-redoubt-v2
containerd_shim_redoubt_v2_SOURCES = src/shim/main.c
containerd_shim_redoubt_v2_LDADD = libcontainer.a
