# The linters, on every file that git tracks. "make -j" runs clang-tidy on several at once.
tracked = $(shell git -C $(srcdir) ls-files -- $(1) 2>/dev/null)
C_FILES = $(call tracked,'*.c' '*.h')
SHELL_FILES = $(sort $(call tracked,'*.bats' '*.bash' '*.sh') \
	$(shell git -C $(srcdir) grep -lE '^\#!/(usr/)?bin/(env )?(ba)?sh' -- ':!*.md' ':!*.[158]' 2>/dev/null))
TIDY_FLAGS = -std=gnu11 -O1 $(DEFS) -I. $(AM_CPPFLAGS) $(WARNINGS)

.PHONY: lint lint-format lint-tidy lint-shell format
lint: lint-format lint-tidy lint-shell

format:
	cd $(srcdir) && clang-format -i $(C_FILES)

lint-format:
	@cd $(srcdir) && clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(addprefix tidy/,$(call tracked,'*.c'))

tidy/%.c: config.h
	@clang-tidy --quiet $(srcdir)/$*.c -- $(TIDY_FLAGS) -fno-caret-diagnostics

lint-shell:
	@cd $(srcdir) && shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

compile_commands.json: Makefile
	bear --output $@ -- $(MAKE) --always-make all
