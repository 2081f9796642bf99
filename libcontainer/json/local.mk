libcontainer_a_SOURCES += \
	libcontainer/json/decode.c \
	libcontainer/json/encode.c \
	libcontainer/json/layout.h \
	libcontainer/json/schema.h \
	libcontainer/json/types.c \
	libcontainer/json/value.c libcontainer/json/value.h \
	libcontainer/json/writer.c libcontainer/json/writer.h

UNIT_TESTS += tests/unit/json_value
