libcontainer_a_SOURCES += \
	libcontainer/proxy/access.h \
	libcontainer/proxy/environment.h \
	libcontainer/proxy/ledger.h \
	libcontainer/proxy/loopback.h \
	libcontainer/proxy/ports.h \
	libcontainer/proxy/proxy.h
