EXTRA_DIST += deploy/serve tests/serve tests/fuzz/request.c bench/serve
CLEANFILES += deploy/serve/redoubt-serve.service

if HAVE_SERVE
# All but main() is a library, for the tests.
noinst_LIBRARIES += libserve.a
libserve_a_SOURCES = \
	src/serve/common/config.c src/serve/common/config.h \
	src/serve/common/languages.c src/serve/common/languages.h \
	src/serve/common/limits.c src/serve/common/limits.h \
	src/serve/common/order.c src/serve/common/order.h \
	src/serve/common/protocol.c src/serve/common/protocol.h \
	src/serve/front/api.c src/serve/front/api.h \
	src/serve/front/base64.c src/serve/front/base64.h \
	src/serve/front/clients.c src/serve/front/clients.h \
	src/serve/front/front.c src/serve/front/front.h \
	src/serve/front/http.c src/serve/front/http.h \
	src/serve/front/http_library.c src/serve/front/http_library.h \
	src/serve/front/store_library.c src/serve/front/store_library.h \
	src/serve/front/metrics.c src/serve/front/metrics.h \
	src/serve/front/pool.c src/serve/front/pool.h \
	src/serve/front/queue.c src/serve/front/queue.h \
	src/serve/front/rates.c src/serve/front/rates.h \
	src/serve/front/render.c src/serve/front/render.h \
	src/serve/front/request.c src/serve/front/request.h \
	src/serve/front/store.c src/serve/front/store.h \
	src/serve/root/jail.c src/serve/root/jail.h \
	src/serve/root/listener.c src/serve/root/listener.h \
	src/serve/root/master.c src/serve/root/master.h \
	src/serve/root/state.c src/serve/root/state.h \
	src/serve/root/subgroup.c src/serve/root/subgroup.h \
	src/serve/root/worker.c src/serve/root/worker.h
AM_CPPFLAGS += $(SERVE_CFLAGS)
SERVE_LDADD = libserve.a libcli.a $(LDADD)
src/serve/common/languages.$(OBJEXT): deploy/serve/languages.json

bin_PROGRAMS += redoubt-serve
redoubt_serve_SOURCES = src/serve/main.c
redoubt_serve_LDADD = $(SERVE_LDADD)
dist_man_MANS += man/redoubt-serve.8

servedatadir = $(datadir)/redoubt-serve
dist_servedata_DATA = deploy/serve/alerts.yaml deploy/serve/languages.json \
	deploy/serve/openapi.yaml
serveunitdir = $(prefix)/lib/systemd/system
serveunit_DATA = deploy/serve/redoubt-serve.service

deploy/serve/redoubt-serve.service: deploy/serve/redoubt-serve.service.in Makefile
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
