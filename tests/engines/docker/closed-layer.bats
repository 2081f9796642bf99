#!/usr/bin/env bats
# Docker's layers are closed to the host's users, so scratch space that is saved there needs no guard.

load helpers

@test "a set-uid file can be made in kept scratch space" {
	prints 4755 once "$BUSYBOX" sh -ec ': >/tmp/s; chmod 4755 /tmp/s; stat -c %a /tmp/s'
}
