redoubt_SOURCES += \
	src/explain/call_lore.c src/explain/call_lore.h \
	src/explain/diagnosis.c src/explain/diagnosis.h \
	src/explain/explanation.c src/explain/explanation.h \
	src/explain/inherited.c src/explain/inherited.h \
	src/explain/runs.c src/explain/runs.h \
	src/explain/suggest.c src/explain/suggest.h
