# The linters, on every file that git tracks. "make -j" runs clang-tidy on several at once.
# The two slow ones pass over a file if nothing that they read for it has changed.
UNLESS_PASSED = $(abs_srcdir)/tests/tools/unless-passed
tracked = $(shell git -C $(srcdir) ls-files -- $(1) 2>/dev/null)
C_FILES = $(call tracked,'*.c' '*.h')
SHELL_FILES = $(sort $(call tracked,'*.bats' '*.bash' '*.sh') \
	$(shell git -C $(srcdir) grep -lE '^\#!/(usr/)?bin/(env )?(ba)?sh' -- ':!*.md' ':!*.[158]' 2>/dev/null))
PYTHON_FILES = $(sort $(call tracked,'*.py') \
	$(shell git -C $(srcdir) grep -lE '^\#!/(usr/)?bin/(env )?python' -- ':!*.md' ':!*.[158]' 2>/dev/null))
SHELL_SHARED = $(call tracked,'*.bash' '*.sh' '*.shellcheckrc' 'deploy/completion/*')
TIDY_SETTINGS = $(call tracked,'*.clang-tidy')
TIDY_FLAGS = -std=gnu11 -O1 $(DEFS) -I. $(AM_CPPFLAGS) $(WARNINGS)
# How far the static analyzer follows each function. This is clang's default.
ANALYZER_NODES = 225000

.PHONY: lint lint-format lint-tidy lint-shell lint-python format
lint: lint-format lint-tidy lint-shell lint-python

format:
	cd $(srcdir) && clang-format -i $(C_FILES)

lint-format:
	@cd $(srcdir) && clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(addprefix tidy/,$(call tracked,'*.c'))

tidy/%.c: config.h
	@rule=$$($(CC) -M $(TIDY_FLAGS) $(srcdir)/$*.c) && \
	$(UNLESS_PASSED) $(addprefix $(srcdir)/,$(TIDY_SETTINGS)) $$(echo "$${rule#*:}" | tr -d '\\') -- \
		clang-tidy --quiet $(srcdir)/$*.c -- $(TIDY_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

lint-shell:
	@cd $(srcdir) && printf '%s\n' $(SHELL_FILES) | xargs -I @ \
		$(UNLESS_PASSED) @ $(SHELL_SHARED) -- shellcheck --external-sources --source-path=SCRIPTDIR @

# Tests need no type annotations.
lint-python:
	@cd $(srcdir) && flake8 --max-line-length=100 $(PYTHON_FILES)
	@cd $(srcdir) && mypy --strict --python-version=3.11 --scripts-are-modules --no-error-summary \
		--cache-dir=/dev/null $(filter-out tests/%,$(PYTHON_FILES))

compile_commands.json: Makefile
	bear --output $@ -- $(MAKE) --always-make all
