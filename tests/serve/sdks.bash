# shellcheck shell=bash
# For the tests that use the official clients: "load sdks", and begin each with use_sdks.
#
#     use_sdks                     puts their Node first in PATH, and lets require() find them
#     scenario FILE NAME [ARG...]  runs that scenario of FILE.cjs; see scenarios.cjs

use_sdks() {
	local sdks
	command -v micromamba >/dev/null || skip "micromamba is needed to fetch Node 22"
	sdks=$("$HERE/../tools/programs" sdks)
	export PATH=$sdks/bin:$PATH NODE_PATH=$sdks/node_modules
}

scenario() { SERVE=$SERVE PATIENCE=$PATIENCE node "$HERE/$1.cjs" "${@:2}" 3>&-; }
