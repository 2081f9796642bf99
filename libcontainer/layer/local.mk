libcontainer_a_SOURCES += \
	libcontainer/layer/adopt.c libcontainer/layer/adopt.h \
	libcontainer/layer/beneath.c libcontainer/layer/beneath.h \
	libcontainer/layer/engine.c libcontainer/layer/engine.h \
	libcontainer/layer/held.c libcontainer/layer/held.h \
	libcontainer/layer/hold.c libcontainer/layer/hold.h \
	libcontainer/layer/image_mount.c libcontainer/layer/image_mount.h \
	libcontainer/layer/lasting.c libcontainer/layer/lasting.h \
	libcontainer/layer/overlay_parts.c libcontainer/layer/overlay_parts.h \
	libcontainer/layer/terms.h \
	libcontainer/layer/writes.c libcontainer/layer/writes.h \
	libcontainer/layer/writes_advice.c libcontainer/layer/writes_advice.h

UNIT_TESTS += tests/unit/layer_overlay_parts
