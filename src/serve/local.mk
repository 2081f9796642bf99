EXTRA_DIST += deploy/serve tests/serve tests/fuzz/request.c bench/serve bench/workspaces
SERVE_UNITS = deploy/serve/redoubt-serve.service deploy/serve/redoubt-workspaces.service
CLEANFILES += $(SERVE_UNITS)

if HAVE_SERVE
# All but main() is a library, for the tests.
noinst_LIBRARIES += libserve.a
libserve_a_SOURCES = \
	src/serve/api/admission.c src/serve/api/admission.h \
	src/serve/api/api.h \
	src/serve/api/clients.c src/serve/api/clients.h \
	src/serve/api/jobs_api.c src/serve/api/jobs_api.h \
	src/serve/api/rates.c src/serve/api/rates.h \
	src/serve/api/render.c src/serve/api/render.h \
	src/serve/api/replies.c src/serve/api/replies.h \
	src/serve/api/routes.c src/serve/api/routes.h \
	src/serve/api/status_api.c src/serve/api/status_api.h \
	src/serve/common/base64.c src/serve/common/base64.h \
	src/serve/common/config.c src/serve/common/config.h \
	src/serve/common/fair_share.h \
	src/serve/common/fields.c src/serve/common/fields.h \
	src/serve/common/languages.c src/serve/common/languages.h \
	src/serve/common/job_order.c src/serve/common/job_order.h \
	src/serve/common/parcel.c src/serve/common/parcel.h \
	src/serve/common/protocol.c src/serve/common/protocol.h \
	src/serve/common/request_limits.c src/serve/common/request_limits.h \
	src/serve/common/secrets.c src/serve/common/secrets.h \
	src/serve/common/templates.c src/serve/common/templates.h \
	src/serve/core/commands.c src/serve/core/commands.h \
	src/serve/core/core.c src/serve/core/core.h \
	src/serve/core/files.c src/serve/core/files.h \
	src/serve/core/lifecycle.c src/serve/core/lifecycle.h \
	src/serve/core/link.c src/serve/core/link.h \
	src/serve/core/readings.c src/serve/core/readings.h \
	src/serve/core/snapshots.c src/serve/core/snapshots.h \
	src/serve/core/watchers.c src/serve/core/watchers.h \
	src/serve/e2b/calls.c src/serve/e2b/calls.h \
	src/serve/e2b/contents.c src/serve/e2b/contents.h \
	src/serve/e2b/control.c src/serve/e2b/control.h \
	src/serve/e2b/describing.c src/serve/e2b/describing.h \
	src/serve/e2b/entries.c src/serve/e2b/entries.h \
	src/serve/e2b/envd.c src/serve/e2b/envd.h \
	src/serve/e2b/filesystem.c src/serve/e2b/filesystem.h \
	src/serve/e2b/frames.c src/serve/e2b/frames.h \
	src/serve/e2b/gunzip.c src/serve/e2b/gunzip.h \
	src/serve/e2b/listing.c src/serve/e2b/listing.h \
	src/serve/e2b/multipart.c src/serve/e2b/multipart.h \
	src/serve/e2b/process_messages.c src/serve/e2b/process_messages.h \
	src/serve/e2b/processes.c src/serve/e2b/processes.h \
	src/serve/e2b/query.c src/serve/e2b/query.h \
	src/serve/e2b/rpc.c src/serve/e2b/rpc.h \
	src/serve/e2b/run_code.c src/serve/e2b/run_code.h \
	src/serve/e2b/signatures.c src/serve/e2b/signatures.h \
	src/serve/e2b/wishes.c src/serve/e2b/wishes.h \
	src/serve/e2b/source.h \
	src/serve/fibers/fiber.c src/serve/fibers/fiber.h \
	src/serve/front/front.c src/serve/front/front.h \
	src/serve/front/protocols.c src/serve/front/protocols.h \
	src/serve/http/responses.c src/serve/http/responses.h \
	src/serve/http/bodies.c src/serve/http/bodies.h \
	src/serve/http/dialogue.c src/serve/http/dialogue.h \
	src/serve/http/exchange_state.h \
	src/serve/http/http_library.c src/serve/http/http_library.h \
	src/serve/http/http_server.c src/serve/http/http_server.h \
	src/serve/http/takeover.c src/serve/http/takeover.h \
	src/serve/interpreter/contexts.c src/serve/interpreter/contexts.h \
	src/serve/interpreter/replies.c src/serve/interpreter/replies.h \
	src/serve/interpreter/running.c src/serve/interpreter/running.h \
	src/serve/interpreter/turns.c src/serve/interpreter/turns.h \
	src/serve/queue/health.h \
	src/serve/queue/metrics.c src/serve/queue/metrics.h \
	src/serve/queue/pool.c src/serve/queue/pool.h \
	src/serve/queue/queue.c src/serve/queue/queue.h \
	src/serve/queue/reports.c src/serve/queue/reports.h \
	src/serve/queue/request.c src/serve/queue/request.h \
	src/serve/root/attendant.c src/serve/root/attendant.h \
	src/serve/root/clerk.c src/serve/root/clerk.h \
	src/serve/root/doors.c src/serve/root/doors.h \
	src/serve/root/furnishing.c src/serve/root/furnishing.h \
	src/serve/root/usher.c src/serve/root/usher.h \
	src/serve/root/visibility.c src/serve/root/visibility.h \
	src/serve/root/jail.c src/serve/root/jail.h \
	src/serve/root/listener.c src/serve/root/listener.h \
	src/serve/root/master.c src/serve/root/master.h \
	src/serve/root/state_directory.c src/serve/root/state_directory.h \
	src/serve/root/subgroup.c src/serve/root/subgroup.h \
	src/serve/root/worker.c src/serve/root/worker.h \
	src/serve/store/database.c src/serve/store/database.h \
	src/serve/store/job_store.c src/serve/store/job_store.h \
	src/serve/store/page_gaps.c src/serve/store/page_gaps.h \
	src/serve/store/retention.c src/serve/store/retention.h \
	src/serve/store/sqlite_library.c src/serve/store/sqlite_library.h \
	src/serve/store/tables.c src/serve/store/tables.h
AM_CPPFLAGS += $(SERVE_CFLAGS)
SERVE_LDADD = libserve.a libcli.a $(LDADD)
src/serve/common/languages.$(OBJEXT): deploy/serve/languages.json

# What does a client's file operations is compiled into the service. It is static, and therefore
# without sanitizers.
noinst_PROGRAMS += src/serve/inside/redoubt-inside
src_serve_inside_redoubt_inside_SOURCES = \
	src/serve/inside/inside.h src/serve/inside/main.c src/serve/inside/operations.h \
	src/serve/inside/moving.c \
	src/serve/inside/report.c src/serve/inside/report.h src/serve/inside/users.c \
	src/serve/inside/watching.c src/serve/inside/writing.c src/serve/common/fields.c \
	libcontainer/base/arena.c libcontainer/base/error.c libcontainer/base/fd.c \
	libcontainer/base/file.c libcontainer/base/list.c libcontainer/base/number.c \
	libcontainer/base/path.c libcontainer/base/text.c
src_serve_inside_redoubt_inside_CFLAGS = -std=gnu11 $(WARNINGS) -fstack-protector-strong \
	-ffunction-sections
src_serve_inside_redoubt_inside_LDFLAGS = -static -s -Wl,--gc-sections
src_serve_inside_redoubt_inside_LDADD =
SERVE_KERNELS = src/serve/interpreter/kernel.cjs src/serve/interpreter/kernel.py
EXTRA_DIST += $(SERVE_KERNELS)
src/serve/root/furnishing.$(OBJEXT): src/serve/inside/redoubt-inside$(EXEEXT) $(SERVE_KERNELS)

bin_PROGRAMS += redoubt-serve
redoubt_serve_SOURCES = src/serve/main.c
redoubt_serve_LDADD = $(SERVE_LDADD)
dist_man_MANS += man/redoubt-serve.8

servedatadir = $(datadir)/redoubt-serve
dist_servedata_DATA = deploy/serve/alerts.yaml deploy/serve/languages.json \
	deploy/serve/openapi.yaml
serveunitdir = $(prefix)/lib/systemd/system
serveunit_DATA = $(SERVE_UNITS) deploy/serve/redoubt-workspaces.slice

deploy/serve/%.service: deploy/serve/%.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|[@]bindir@|$(bindir)|' $< >$@

UNIT_TESTS += tests/unit/serve_clients tests/unit/serve_request tests/unit/serve_store
tests_unit_serve_clients_LDADD = $(SERVE_LDADD)
tests_unit_serve_request_SOURCES = tests/unit/serve_request.c tests/fuzz/request.c
tests_unit_serve_request_LDADD = $(SERVE_LDADD)
tests_unit_serve_store_LDADD = $(SERVE_LDADD)

# The lane "serve" needs only "make", so its own program is built with the rest.
noinst_PROGRAMS += tests/serve/rogue
tests_serve_rogue_LDADD = $(SERVE_LDADD)
endif

include src/serve/mcp/local.mk
include src/serve/ports/local.mk
