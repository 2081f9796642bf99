# A unit test is one file, tests/unit/NAME.c, named in UNIT_TESTS by the folder that it tests.
UNIT_TESTS += tests/unit/number
EXTRA_DIST += tests/unit/test.h tests/data

AM_CPPFLAGS += -DSOURCE_DIRECTORY='"$(abs_srcdir)"'

if HAVE_CMOCKA
LDADD += $(CMOCKA_LIBS)
check_PROGRAMS += $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)
else
check-local:
	@echo "cmocka was not found when this was configured" >&2; false
endif
