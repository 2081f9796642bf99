libcontainer_a_SOURCES += libcontainer/confine/confine.h libcontainer/confine/passwd.h
