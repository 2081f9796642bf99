# shellcheck shell=bash
# The virtual machine has a PATH of its own.
PATH=${REDOUBT_RUNSC%/*}:$PATH
# shellcheck source=tests/blackbox/setup_suite.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/setup_suite.bash"
