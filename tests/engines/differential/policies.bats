#!/usr/bin/env bats
# Each policy gives runc's results, but for the rows of table.py. REDOUBT_SEED chooses
# another list of operations.

load ../helpers

# shellcheck disable=SC2034
BATS_TEST_TIMEOUT=$((PATIENCE * 15))

compare() {
	"$BATS_TEST_DIRNAME/compare" --seed "${REDOUBT_SEED:-1}" ${REDOUBT_VM:+--short} "$@"
}

@test "persistent gives runc's results" {
	compare persistent
}

@test "hardened gives runc's results, or the errors of a read-only root" {
	compare hardened
}

@test "ephemeral gives runc's results until its writes are thrown away" {
	compare ephemeral
}

@test "untrusted gives the results that runc gives a user who is not root" {
	compare untrusted
}

@test "compat gives runc's results" {
	compare compat
}

@test "a policy that loses writes cannot pass for one that keeps them" {
	[ -z "${REDOUBT_VM:-}" ] || skip "this tests the test, which needs no other kernel"
	run -1 compare ephemeral --judge-as persistent --keep-going
	expect_in "$output" "persistent: absent"
}
