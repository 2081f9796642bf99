redoubt_SOURCES += \
	src/explain/calls.c src/explain/calls.h \
	src/explain/find.c src/explain/find.h \
	src/explain/findings.c src/explain/findings.h \
	src/explain/inherited.c src/explain/inherited.h \
	src/explain/report.c src/explain/report.h \
	src/explain/suggest.c src/explain/suggest.h
