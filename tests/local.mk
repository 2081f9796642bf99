# A unit test is one file, tests/unit/NAME.c, named in UNIT_TESTS by the folder that it tests.
EXTRA_DIST += tests/unit/test.h tests/unit/scratch.h tests/data

AM_CPPFLAGS += -DSOURCE_DIRECTORY='"$(abs_srcdir)"'

if HAVE_CMOCKA
LDADD += $(CMOCKA_LIBS)
check_PROGRAMS += $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)
else
check-local:
	@echo "cmocka was not found when this was configured" >&2; false
endif

# These two stand between a test and the runtime, so they are built without sanitizers.
check_PROGRAMS += tests/reliability/disturb tests/reliability/starve.so
tests_reliability_disturb_SOURCES = tests/reliability/programs/disturb.c
tests_reliability_disturb_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
tests_reliability_disturb_LDADD = $(SECCOMP_LIBS)
tests_reliability_starve_so_SOURCES = tests/reliability/programs/starve.c
tests_reliability_starve_so_CFLAGS = -std=gnu11 $(WARNINGS) -fPIC
tests_reliability_starve_so_LDFLAGS = -shared
tests_reliability_starve_so_LDADD =

# This one is copied into root file systems that have no C library.
check_PROGRAMS += tests/blackbox/hoard
tests_blackbox_hoard_SOURCES = tests/blackbox/programs/hoard.c
tests_blackbox_hoard_CFLAGS = -std=gnu11 $(WARNINGS) -fPIE
tests_blackbox_hoard_LDFLAGS = -static-pie
tests_blackbox_hoard_LDADD =

.PHONY: lint-layers
lint: lint-layers
lint-layers: libcontainer.a
	@SOURCES=$(srcdir) $(srcdir)/tests/layers $(libcontainer_a_OBJECTS)

.PHONY: stress fuzz coverage
stress: all
	STRESS=1 BOX_SECONDS=21600 BATS_TEST_TIMEOUT=3600 $(srcdir)/tests/run reliability

fuzz:
	$(srcdir)/tests/fuzz/run

coverage:
	$(srcdir)/tests/tools/coverage

# For tests/fuzz/run, which configures a build for them. Some test the service.
fuzz-%: tests/fuzz/%.c libcontainer.a
	$(COMPILE) -fsanitize=fuzzer -o $@ $< $(LDADD)

fuzz-toml: tests/fuzz/toml.c src/setup/toml.c src/setup/block.c libcontainer.a
	$(COMPILE) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(LDADD)

fuzz-serve_%: tests/fuzz/serve_%.c libserve.a libcli.a libcontainer.a
	$(COMPILE) -fsanitize=fuzzer -o $@ $< $(SERVE_LDADD)

fuzz-request: tests/fuzz/request.c libserve.a libcli.a libcontainer.a
	$(COMPILE) -fsanitize=fuzzer -o $@ $< $(SERVE_LDADD)
