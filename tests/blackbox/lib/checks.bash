# shellcheck shell=bash
# Assertions and waiting. The manual is at the top of helpers.bash.

# Exits rather than returns, so that it also ends a test from within a condition.
fail() {
	printf '%s\n' "FAILED under policy ${POLICY:-}:" "$@" >&2
	# Has bats name the line that called the helper, and not the one before.
	# shellcheck disable=SC2034
	BATS_DEBUG_LAST_STACK_TRACE_IS_VALID=1
	exit 1
}

expect() {
	[ "$1" = "$2" ] || fail "--- got" "$1" "--- wanted" "$2"
}

expect_lines() {
	local IFS=$'\n'
	expect "$output" "$*"
}

# slurp VARIABLE FILE: like VARIABLE=$(cat FILE), without the fork.
slurp() {
	local -n slurped=$1
	IFS= read -r -d '' slurped <"$2" || [ -e "$2" ] || return 1
	while [[ $slurped == *$'\n' ]]; do slurped=${slurped%$'\n'}; done
}

expect_file() {
	local content
	slurp content "$1" || fail "cannot read $1"
	[ "$content" = "$2" ] || fail "--- $1 holds" "$content" "--- wanted" "$2"
}

expect_in() {
	local text=$1 part
	shift
	for part; do
		[[ $text == *"$part"* ]] || fail "--- got" "$text" "--- which lacks" "$part"
	done
}

expect_not_in() {
	[[ $1 != *"$2"* ]] || fail "--- got" "$1" "--- which must not have" "$2"
}

expect_match() {
	[[ $1 =~ $2 ]] || fail "--- got" "$1" "--- which does not match" "$2"
}

expect_json() {
	local text=$1 condition program='' index=0 failed
	shift
	for condition; do
		program+="(if [$condition] == [true] then empty else \$ARGS.positional[$index] end), "
		index=$((index + 1))
	done
	failed=$(jq -rn "[inputs] | if length == 1 then .[0] | ${program%, } else \"one value\" end" \
		--args "$@" <<<"$text" 2>&1) || true
	[ -z "$failed" ] || fail "--- got" "$text" "--- where this does not hold" "$failed"
}

has_text() {
	local content
	slurp content "$1" 2>/dev/null && [[ $content == *"$2"* ]]
}

gone() {
	local stat
	! slurp stat "/proc/$1/stat" 2>/dev/null || [[ ${stat##*) } == [ZX]* ]]
}

# poll COMMAND...: reading a FIFO that nobody writes is a pause without a fork.
poll() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		read -rt 0.02 <>"$BATS_SUITE_TMPDIR/silence" || true
	done
}

wait_until() {
	poll "$@" || fail "gave up waiting for: $*"
}
