# shellcheck shell=bash
# shellcheck source=tests/blackbox/setup_suite.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/setup_suite.bash"
