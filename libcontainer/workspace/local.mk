libcontainer_a_SOURCES += \
	libcontainer/workspace/entering.c \
	libcontainer/workspace/entering.h \
	libcontainer/workspace/attendants.c \
	libcontainer/workspace/attendants.h \
	libcontainer/workspace/covers.c \
	libcontainer/workspace/covers.h \
	libcontainer/workspace/creating.c \
	libcontainer/workspace/executing.c \
	libcontainer/workspace/upper.c \
	libcontainer/workspace/upper.h \
	libcontainer/workspace/host_paths.c \
	libcontainer/workspace/host_paths.h \
	libcontainer/workspace/life.c \
	libcontainer/workspace/life.h \
	libcontainer/workspace/obstacles.c \
	libcontainer/workspace/obstacles.h \
	libcontainer/workspace/opened.c \
	libcontainer/workspace/opened.h \
	libcontainer/workspace/owner_rights.c \
	libcontainer/workspace/owner_rights.h \
	libcontainer/workspace/stored.c \
	libcontainer/workspace/stored.h \
	libcontainer/workspace/roster.c \
	libcontainer/workspace/roster.h \
	libcontainer/workspace/racks.c \
	libcontainer/workspace/racks.h \
	libcontainer/workspace/shutdown.c \
	libcontainer/workspace/shutdown.h \
	libcontainer/workspace/snapshot.c \
	libcontainer/workspace/steward.c \
	libcontainer/workspace/steward.h \
	libcontainer/workspace/tidying.c \
	libcontainer/workspace/tidying.h \
	libcontainer/workspace/transfer.c \
	libcontainer/workspace/waking.c \
	libcontainer/workspace/waking.h \
	libcontainer/workspace/workspace.c \
	libcontainer/workspace/workspace.h

# A workspace's pid 1 is compiled into the library. It skips the C library's start-up, so the flags
# for hardening, sanitizers and coverage, which need that, are not for it.
EXTRA_DIST += libcontainer/workspace/init/main.c
CLEANFILES += libcontainer/workspace/init/redoubt-init

libcontainer/workspace/waking.$(OBJEXT): libcontainer/workspace/init/redoubt-init
libcontainer/workspace/init/redoubt-init: libcontainer/workspace/init/main.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -std=gnu11 $(WARNINGS) -O2 -D_GNU_SOURCE \
		-fno-stack-protector -static -nostartfiles -s -Wl,-e,init_main,-z,noexecstack \
		-o $@ $(srcdir)/libcontainer/workspace/init/main.c

redoubt_SOURCES += src/commands/workspace.c src/commands/workspace.h src/commands/workspace_cp.c \
	src/commands/workspace_create.c src/commands/workspace_exec.c src/commands/workspace_home.c \
	src/commands/workspace_list.c

dist_man_MANS += man/redoubt-snapshot.8 man/redoubt-workspace.8
