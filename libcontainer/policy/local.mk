libcontainer_a_SOURCES += libcontainer/policy/hardening.h libcontainer/policy/policy.h
