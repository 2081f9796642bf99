#!/usr/bin/env bats
# `podman build`, whose configs are Buildah's and differ from those of `podman run`.

load ../helpers

@test "a cache mount keeps its files from one step to the next" {
	local context
	context=$(mktemp -d -p /run)
	chmod 755 "$context"
	cat >"$context/Containerfile" <<-END
		FROM $BUSYBOX
		RUN --mount=type=cache,target=/cache echo kept >/cache/file
		RUN --mount=type=cache,target=/cache,sharing=locked mv /cache/file /file
	END
	podman --runtime redoubt-persistent build --network none --tag cached "$context" 3>&-
	prints kept podman --runtime redoubt run --pull never --rm --network none cached cat /file 3>&-
	podman rmi cached
}
