#!/usr/bin/env bats
# Images that have the habits of the official ones run unmodified. They are built from images/,
# on the tree of tests/tools/habits-image.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load ../docker/helpers

# use IMAGE POLICY: builds localhost/IMAGE, and runs the test's containers under POLICY.
use() {
	local choose=$BATS_TEST_DIRNAME/../differential/choose-runtime
	"$choose" runc >/dev/null
	DOCKER_BUILDKIT=0 docker build --quiet --network none --tag "localhost/$1" \
		"$BATS_TEST_DIRNAME/images/$1"
	RUNTIME=$("$choose" "$2")
}

fetch() {
	curl --fail --silent --show-error "${@:2}" "http://127.0.0.1:8080$1"
}

logs() {
	docker logs "$1" 2>&1
}

logged() {
	expect_in "$(logs "$1")" "$2"
}

# is_hardened NAME: all but the read-only root is in force.
is_hardened() {
	prints $'NoNewPrivs:\t1\nSeccomp:\t2' docker exec "$1" sh -ec '
		read -r _ outside _ </proc/self/uid_map
		[ "$outside" != 0 ]
		grep -E "^(NoNewPrivs|Seccomp):" /proc/self/status'
}

@test "persistent: nginx renders its templates into /etc, logs, and keeps an upload" {
	use nginx persistent
	start web --env GREETING=hello --publish 127.0.0.1:8080:80 localhost/nginx
	eventually prints "hello /there" fetch /there
	is_hardened web
	eventually logged web "GET /there"
	fetch /files/note --request PUT --data kept
	expect_in "$(docker diff web)" "A /etc/nginx/conf.d/default.conf"
	docker restart web
	eventually prints kept fetch /files/note
	docker stop web
	prints 0 field web .State.ExitCode
}

@test "persistent: PHP takes an upload, which outlasts a restart as the session does" {
	local jar=$BATS_TEST_TMPDIR/cookies file=$BATS_TEST_TMPDIR/file
	head -c 1500000 /dev/urandom >"$file"
	use php persistent
	start site --publish 127.0.0.1:8080:80 localhost/php
	eventually prints "visit 1" fetch /
	prints "visit 1" fetch / --cookie-jar "$jar" --form "file=@$file"
	docker cp site:/var/www/html/uploads/file "$file.copied"
	cmp "$file" "$file.copied"
	docker restart site
	eventually prints "visit 2" fetch / --cookie "$jar"
	fetch /uploads/file | cmp - "$file"
	prints www-data docker exec site stat -c %U uploads/file
}

# log_in PASSWORD COMMAND: from inside the container, on a terminal.
log_in() {
	docker exec shell sshpass -p "$1" ssh -tt -o LogLevel=error -o NumberOfPasswordPrompts=1 \
		-o StrictHostKeyChecking=accept-new guest@127.0.0.1 "$2"
}

@test "persistent: sshd takes the password that chpasswd set, and keeps its host key" {
	use sshd persistent
	start shell --network none --env PASSWORD=sesame localhost/sshd
	eventually logged shell "Server listening"
	prints guest log_in sesame 'id -un | tee name'
	refuses "Permission denied" log_in wrong true
	docker restart shell
	eventually prints guest log_in sesame 'cat name'
}

@test "persistent: cron runs the jobs of root and of a user, at each start" {
	use cron persistent
	start jobs --init --network none --env GREETING=hello localhost/cron
	eventually logged jobs "root: hello"
	eventually prints worker docker exec jobs cat /home/worker/runs
	docker restart jobs
	eventually prints $'worker\nworker' docker exec jobs cat /home/worker/runs
}

@test "persistent: a JVM appends to ./logs in each run" {
	use java persistent
	docker run --runtime "$RUNTIME" --name app --network none localhost/java
	docker start --attach app
	docker cp app:/app/logs/app.log - >"$BATS_TEST_TMPDIR/log.tar"
	prints $'INFO: started\nINFO: started' grep -ao 'INFO: .*' "$BATS_TEST_TMPDIR/log.tar"
	expect_in "$(tar --numeric-owner -tvf "$BATS_TEST_TMPDIR/log.tar")" " 999/"
}

@test "persistent: headless Chromium runs a page's script, and saves a screenshot" {
	use chromium persistent
	run -0 docker run --runtime "$RUNTIME" --name browser --network none localhost/chromium \
		--dump-dom --screenshot=page.png page.html
	expect_in "$output" ">rendered 42<"
	docker cp browser:/home/chrome/page.png "$BATS_TEST_TMPDIR"
	prints PNG dd if="$BATS_TEST_TMPDIR/page.png" bs=1 skip=1 count=3 status=none
}

@test "persistent: what apt-get installs outlasts a restart and a commit, but sudo gains nothing" {
	local check='hello; dpkg --audit; dpkg --verify hello at plocate sudo | grep -v /usr/share/
		stat -c "%a %U:%G" /usr/bin/sudo /usr/bin/at /usr/bin/plocate'
	local wanted=$'Hello, world!\n4755 root:root\n6755 daemon:daemon\n2755 root:plocate'
	use apt persistent
	start tools --init --network none localhost/apt
	docker exec tools sh -ec 'apt-get -qq update; apt-get -qq install hello at plocate sudo'
	docker restart tools
	prints "$wanted" docker exec tools sh -c "$check"
	refuses "no new privileges" docker exec --user nobody tools sudo true
	docker commit tools localhost/installed
	RUNTIME=runc prints "$wanted" once --network none localhost/installed sh -c "$check"
}

ask() {
	docker exec --user postgres db psql -qAt -h 127.0.0.1 "${@/#/--command=}"
}

# serve_from_set_gid_volume MODE FLAG...: the volume is as a pod's fsGroup leaves it. MODE is the
# one that the log directory ends up with under runc.
serve_from_set_gid_volume() {
	local volume=/var/lib/docker/volumes/$BATS_TEST_NUMBER-data/_data
	use postgres hardened
	docker volume create "$BATS_TEST_NUMBER-data"
	chgrp 2000 "$volume"
	chmod 2775 "$volume"
	start db --network none --group-add 2000 "${@:2}" \
		--volume "$BATS_TEST_NUMBER-data:/var/lib/postgresql/data:nocopy" localhost/postgres
	eventually prints 1 ask 'select 1'
	ask 'create table t as select generate_series(1, 3) n'
	expect_hardened docker exec db
	docker restart db
	eventually prints 6 ask 'select sum(n) from t'
	prints $'700 2000\n'"$1 2000" stat -c '%a %g' "$volume/cluster" "$volume/log"
	prints 2 grep -c 'ready to accept connections' "$volume/log/server.log"
}

@test "hardened: PostgreSQL keeps its cluster and its log on a set-gid volume" {
	serve_from_set_gid_volume 750
}

@test "hardened: so it does when it never is root" {
	serve_from_set_gid_volume 2750 --user postgres
}
