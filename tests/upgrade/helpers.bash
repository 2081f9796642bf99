# shellcheck shell=bash
# What the upgrade tests load, on top of the black-box helpers. The first time, run
# tests/tools/released outside the box, to build the release.
#
#     install_release           puts the released programs in bin/, and makes `rt` call them, with
#                               the policy that /etc/redoubt/config.json chooses
#     upgrade                   replaces them with today's, by a rename, as a package does
#     settle FILE <CONTENT      writes /etc/redoubt/FILE, for this test alone

# shellcheck source=tests/blackbox/helpers.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/helpers.bash"

install_from() {
	local program
	for program in redoubt redoubt-serve; do
		install -D "$1/$program" bin/new
		mv bin/new "bin/$program"
	done
}

install_release() {
	install_from "$("$HERE/../tools/released")"
	RT=("$WORK/bin/redoubt" --root "$WORK/state")
	defer rm -rf /etc/redoubt
}

upgrade() {
	! cmp --silent bin/redoubt "$REDOUBT" || fail "today's program is installed already"
	install_from "${REDOUBT%/*}"
}

settle() { install -D -m 644 /dev/stdin "/etc/redoubt/$1"; }
