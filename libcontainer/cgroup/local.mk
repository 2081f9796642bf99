libcontainer_a_SOURCES += libcontainer/cgroup/cgroup.h
