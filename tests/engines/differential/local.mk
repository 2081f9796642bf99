# The agent is the only program in its image, so it is static, and therefore without sanitizers.
check_PROGRAMS += tests/engines/differential/agent
tests_engines_differential_agent_SOURCES = \
	tests/engines/differential/agent.c \
	tests/engines/differential/agent.h \
	tests/engines/differential/look.c
tests_engines_differential_agent_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
tests_engines_differential_agent_LDFLAGS = -static-pie
tests_engines_differential_agent_LDADD =
