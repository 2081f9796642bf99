# What both programs use to read their command lines and to log.
noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = src/cli/flags.c src/cli/flags.h src/cli/logger.c src/cli/logger.h

redoubt_SOURCES = src/commands/command.h
redoubt_LDADD = libcli.a $(LDADD)
EXTRA_PROGRAMS += redoubt
