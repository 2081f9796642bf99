# shellcheck shell=bash
# For the tests of E2B's protocol: "load e2b", after helpers and sdks.
#
#     start_e2b [FLAG...]      the service, with keys for alice and bob, and the SDKs' variables
#     sdk SCENARIO [ARG...]    a scenario of e2b.cjs, with the newest SDK
#     each_sdk SCENARIO        the same with 2.45 first
#     wire SCENARIO [ARG...]   a function of e2b_wire.py, which speaks plain HTTP

export E2B_API_URL=$URL E2B_SANDBOX_URL=$URL
export E2B_API_KEY=e2b_a11ce00000000000 BOB_KEY=e2b_b0b0000000000000

start_e2b() {
	has_text tokens e2b_ || printf '%s\n' "alice $E2B_API_KEY" "bob $BOB_KEY" >>tokens
	start --pool 0 "$@"
}

sdk() { use_sdks && scenario e2b "$@"; }

each_sdk() {
	use_sdks
	E2B_PACKAGE=e2b-2.45 scenario e2b "$@"
	scenario e2b "$@"
}

wire() { FRONT=${MASTER:+$(front)} PATIENCE=$PATIENCE python3 -B "$HERE/e2b_wire.py" "$@" 3>&-; }
