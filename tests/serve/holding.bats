#!/usr/bin/env bats
# What the front keeps of requests that wait, and of answers that nobody reads.

load helpers
load e2b

holding() { FRONT=$(front) PATIENCE=$PATIENCE python3 -B "$HERE/holding.py" "$@" 3>&-; }

@test "holding: a call keeps no large result that its client has read" {
	start_e2b
	holding results
}

@test "holding: padded code that waits its turn stays within the memory for bodies" {
	start_e2b
	holding padded_code
}

@test "holding: a list of commands that nobody reads keeps nothing of its request" {
	start_e2b
	holding padded_lists
}

@test "holding: input that no command reads holds up no other client's large request" {
	start_e2b
	holding unread_input
}

@test "holding: MCP counts a request's values, and echoes no long id" {
	start_e2b
	holding padded_tools
}

@test "holding: a fork does not become its client's workspace for MCP" {
	start_e2b
	holding forked_own
}
