# Reads a lane's TAP for tests/run. Prints its failures, and last "PASSED FAILED SKIPPED".
#
#   status   the lane's exit status
#   filter   not empty if the user chose among the tests
#   folder   where the lane's tests are
#   tests    a file that gets "ran FOLDER: NAME" or "skipped FOLDER: NAME" for each test

# bats writes "ok 1 NAME # skip WHY", bats-lite "ok 1 NAME in 2s", and cmocka "ok 1 - NAME"
# or "ok 1 # SKIP NAME".
function note(verdict,    name) {
	name = $0
	sub(/^(not )?ok [0-9]+ (- |# SKIP )?/, "", name)
	sub(/( # (skip|SKIP|timeout).*| in [0-9]+s)$/, "", name)
	print verdict, folder ": " name >tests
}

{ recent[NR % 30] = $0 }
/^[0-9]+\.\.[0-9]+$/ { split($0, range, /\.\./); planned += range[2] - range[1] + 1; show = 0; next }
/^(not )?ok [0-9]+.*# SKIP|^ok [0-9]+.*# skip/ { skipped++; note("skipped"); show = 0; next }
/^ok [0-9]+/ { passed++; note("ran"); show = 0; next }
/^not ok [0-9]+/ { failed++; note("ran"); show = 1 }
show { print }

END {
	ran = passed + failed + skipped
	if (ran < planned)
		problem = "ran " ran " of " planned " tests"
	else if (status != 0 && !failed)
		problem = "ended with status " status
	else if (!ran && filter == "")
		problem = "ran no test"
	if (problem) {
		print "The lane " problem ". Its last output:"
		for (i = NR > 30 ? NR - 29 : 1; i <= NR; i++)
			print "  " recent[i % 30]
		failed += ran < planned ? planned - ran : 1
	}
	print passed + 0, failed + 0, skipped + 0
}
