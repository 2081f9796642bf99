# shellcheck shell=bash
# For tests that run under with-runsc. An engine has a PATH of its own, and /usr/local/bin is the box's.

install_runsc() {
	ln -sf "$REDOUBT_RUNSC" /usr/local/bin/runsc
}

# What gVisor gives as its kernel's release.
# shellcheck disable=SC2034
GVISOR=4.4.0
