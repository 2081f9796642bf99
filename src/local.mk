# What both programs use to read their command lines and to log.
noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = src/cli/flags.c src/cli/flags.h src/cli/logger.c src/cli/logger.h \
	src/cli/table.c src/cli/table.h

bin_PROGRAMS += redoubt
redoubt_SOURCES += src/main.c src/help.c src/help.h \
	src/commands/command.c src/commands/command.h src/commands/commands.c \
	src/commands/create.c src/commands/delete.c src/commands/exec.c src/commands/features.c \
	src/commands/handover.c src/commands/handover.h src/commands/kill.c src/commands/pause.c \
	src/commands/ps.c src/commands/spec.c src/commands/state.c \
	src/commands/checkpoint.c src/commands/run.h \
	src/foreground/foreground.c src/foreground/foreground.h src/foreground/notify.c \
	src/foreground/notify.h
redoubt_LDADD = libcli.a $(LDADD)

EXTRA_DIST += src/commands/example.json
src/commands/spec.$(OBJEXT): src/commands/example.json

# A link's name chooses the policy, for engines that pass no flags.
POLICY_LINKS = $(POLICIES:%=redoubt-%)
CLEANFILES += $(POLICY_LINKS)

.PHONY: install-policy-links uninstall-policy-links
all-local: $(POLICY_LINKS)
install-exec-local: install-policy-links
uninstall-local: uninstall-policy-links

$(POLICY_LINKS): | redoubt$(EXEEXT)
	$(AM_V_GEN)$(LN_S) -f redoubt $@

install-policy-links:
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	for link in $(POLICY_LINKS); do $(LN_S) -f redoubt '$(DESTDIR)$(bindir)'/$$link; done

uninstall-policy-links:
	rm -f $(POLICY_LINKS:%='$(DESTDIR)$(bindir)'/%)
redoubt_SOURCES += src/commands/image.c src/commands/check.c src/commands/explain.c
dist_man_MANS += man/redoubt-image.8
include src/explain/local.mk
