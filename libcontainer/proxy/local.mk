libcontainer_a_SOURCES += \
	libcontainer/proxy/access.c libcontainer/proxy/access.h \
	libcontainer/proxy/dial.c libcontainer/proxy/dial.h \
	libcontainer/proxy/environment.c libcontainer/proxy/environment.h \
	libcontainer/proxy/http_head.c libcontainer/proxy/http_head.h \
	libcontainer/proxy/ledger.c libcontainer/proxy/ledger.h \
	libcontainer/proxy/lockdown.c libcontainer/proxy/lockdown.h \
	libcontainer/proxy/loopback.c libcontainer/proxy/loopback.h \
	libcontainer/proxy/outward.c libcontainer/proxy/outward.h \
	libcontainer/proxy/ports.c libcontainer/proxy/ports.h \
	libcontainer/proxy/posting.c libcontainer/proxy/posting.h \
	libcontainer/proxy/proxy.c libcontainer/proxy/proxy.h \
	libcontainer/proxy/pump.c libcontainer/proxy/pump.h \
	libcontainer/proxy/server_name.c libcontainer/proxy/server_name.h \
	libcontainer/proxy/socks.c libcontainer/proxy/socks.h \
	libcontainer/proxy/switchboard.c libcontainer/proxy/switchboard.h \
	libcontainer/proxy/tcp.c libcontainer/proxy/tcp.h

UNIT_TESTS += tests/unit/proxy_access tests/unit/proxy_parsers tests/unit/proxy_process
