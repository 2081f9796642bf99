if HAVE_SERVE
libserve_a_SOURCES += \
	src/serve/ports/chunks.c src/serve/ports/chunks.h \
	src/serve/ports/forwarding.c src/serve/ports/forwarding.h \
	src/serve/ports/heads.c src/serve/ports/heads.h \
	src/serve/ports/ports.c src/serve/ports/ports.h \
	src/serve/ports/tunnel.c src/serve/ports/tunnel.h
endif
