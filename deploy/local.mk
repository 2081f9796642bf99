# What is installed beside the programs.

dist_man_MANS += man/redoubt.8 man/redoubt-create.8 man/redoubt-delete.8 man/redoubt-events.8 \
	man/redoubt-exec.8 man/redoubt-features.8 man/redoubt-kill.8 man/redoubt-list.8 \
	man/redoubt-pause.8 man/redoubt-ps.8 man/redoubt-resume.8 man/redoubt-run.8 \
	man/redoubt-setup.8 man/redoubt-spec.8 man/redoubt-start.8 man/redoubt-state.8 \
	man/redoubt-update.8 man/redoubt-checkpoint.8 man/redoubt-restore.8

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = deploy/completion/redoubt

EXTRA_DIST += debian/changelog debian/control debian/copyright debian/redoubt.docs \
	debian/redoubt.install debian/redoubt-serve.install debian/rules debian/source \
	deploy/kubernetes

# A tarball that is made from a checkout also has its tests and documents.
EXTRA_DIST += $(call tracked,.)

# containerd finds the runtime io.containerd.redoubt-POLICY.v2 by a link of that name.
SHIM = containerd-shim-redoubt-v2
SHIM_LINKS = $(POLICIES:%=containerd-shim-redoubt-%-v2)
CLEANFILES += $(SHIM_LINKS)

.PHONY: install-shim-links uninstall-shim-links
all-local: $(SHIM_LINKS)
install-exec-local: install-shim-links
uninstall-local: uninstall-shim-links

$(SHIM_LINKS):
	$(AM_V_GEN)ln -sf $(SHIM) $@

install-shim-links:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	for link in $(SHIM_LINKS); do ln -sf $(SHIM) "$(DESTDIR)$(bindir)/$$link" || exit; done

uninstall-shim-links:
	rm -f $(SHIM_LINKS:%="$(DESTDIR)$(bindir)/%")

# What the Kubernetes installer puts in a node's /opt/redoubt: the runtime with its own loader and
# libraries. Unlike a static program it can load libsystemd, which most nodes' cgroups need.
.PHONY: clean-node-tree
node-tree: redoubt$(EXEEXT)
	$(AM_V_GEN)rm -rf $@ $@.new && $(MKDIR_P) $@.new/bin && \
	loader=/opt/redoubt/$$(CC="$(CC)" $(srcdir)/deploy/kubernetes/copy-libraries $< $@.new) && \
	$(CCLD) $(AM_CFLAGS) $(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -s -o $@.new/bin/redoubt \
		-Wl,--dynamic-linker=$$loader,--disable-new-dtags,-rpath=$${loader%/*} \
		$(redoubt_OBJECTS) $(redoubt_LDADD) $(LIBS) && \
	for policy in $(POLICIES); do ln -s redoubt $@.new/bin/redoubt-$$policy || exit; done && \
	mv $@.new $@

clean-local: clean-node-tree
clean-node-tree:
	rm -rf node-tree node-tree.new

# Policies to start from, for `setup --policy`.
examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = policies/examples/dev.json policies/examples/fuse.json \
	policies/examples/gpu.json policies/examples/sidecar.json

check_PROGRAMS += tests/blackbox/powers
tests_blackbox_powers_SOURCES = tests/blackbox/programs/powers.c
tests_blackbox_powers_CFLAGS = $(tests_blackbox_knock_CFLAGS)
tests_blackbox_powers_LDFLAGS = $(tests_blackbox_knock_LDFLAGS)
tests_blackbox_powers_LDADD =
