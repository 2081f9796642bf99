#!/usr/bin/env bats
# Workloads that fail under hardened: one run under learn gives the policy that each needs.
# The engine is Docker or Kubernetes, whichever the test was started beside.
# shellcheck disable=SC2016

if [ -n "${DOCKER_HOST:-}" ]; then load docker; else load kubernetes; fi
load ../own-policy

# A browser and a JVM take long to start on a busy machine.
PATIENCE=$((PATIENCE + 60))
export BATS_TEST_TIMEOUT=$((PATIENCE * 4))

setup_file() {
	install_policy "${ENGINE[@]}" --policy learn
	install_policy "${ENGINE[@]}" --policy - --name suggested <<<'{}'
	prepare_engine
}

logged() {
	expect_in "$(logs)" "$1"
}

# learn WORK IMAGE [COMMAND...]: the function WORK succeeds under learn, and then under the policy
# that is suggested, which is left in $POLICY. There the rest of the root is read-only.
learn() {
	launch learn "${@:2}"
	"$1"
	remove
	POLICY=$("$REDOUBT" explain --suggest "${ID:0:25}" 2>"$BATS_TEST_TMPDIR/remarks")
	REMARKS=$(<"$BATS_TEST_TMPDIR/remarks")
	printf '%s\n' "$POLICY" "$REMARKS"
	install_policy "${ENGINE[@]}" --policy - --name suggested <<<"$POLICY"
	launch suggested "${@:2}"
	"$1"
	expect_hardened within
	within sh -c 'for dir in /opt /srv /usr /usr/local/bin /var; do
		touch $dir/file 2>&1 | grep -q Read-only || { echo "$dir is writable"; exit 1; }; done'
}

# opens JSON: the policy has that and no more.
opens() {
	prints "$(jq -cS '. + {version: 1, extends: "hardened"}' <<<"$1")" jq -cS . <<<"$POLICY"
}

# dies_hardened TEXT IMAGE [COMMAND...]
dies_hardened() {
	launch hardened "${@:2}"
	eventually logged "$1"
	remove
}

fetch() {
	within curl --fail --silent --show-error "${@:2}" "http://127.0.0.1$1"
}

@test "nginx, which renders templates into /etc" {
	serves() {
		eventually prints "hello /there" fetch /there
		fetch /files/note --request PUT --data kept
		prints kept fetch /files/note
	}
	dies_hardened "Read-only file system" nginx
	learn serves nginx
	opens '{"scratch": {"extra_paths": ["/etc/nginx", "/var/lib/nginx"]}}'
	expect_in "$REMARKS" "warning: /etc/nginx is writable for settings"
}

@test "PHP, which takes an upload" {
	takes_upload() {
		eventually prints "visit 1" fetch /
		prints "visit 1" fetch / --form file=@/etc/passwd
		prints "$(within cat /etc/passwd)" fetch /uploads/file
	}
	dies_hardened "Read-only file system" php
	learn takes_upload php
	opens '{"scratch": {"extra_paths": ["/var/lib/php/sessions", "/var/www/html"]}}'
	expect_in "$REMARKS" "warning: /var/www/html is writable for data, which needs a volume"
}

@test "sshd, after chpasswd" {
	lets_in() {
		eventually logged "Server listening"
		prints guest within sshpass -p sesame ssh -tt -o LogLevel=error \
			-o StrictHostKeyChecking=accept-new guest@127.0.0.1 'id -un | tee name'
	}
	dies_hardened "Read-only file system" sshd
	learn lets_in sshd
	opens '{"scratch": {"extra_paths": ["/etc", "/home", "/root/.ssh"]}}'
}

@test "cron" {
	runs_jobs() {
		eventually logged "root: hello"
		eventually prints worker within cat /home/worker/runs
	}
	dies_hardened "Read-only file system" cron
	learn runs_jobs cron
	opens '{"scratch": {"extra_paths": ["/etc", "/home/worker", "/var/spool/cron/crontabs"]}}'
}

@test "a JVM that writes ./logs" {
	local command=(sh -c 'java Main.java && echo finished && exec sleep infinity')
	writes_log() {
		eventually logged finished
		prints "INFO: started" within grep INFO logs/app.log
	}
	dies_hardened "Read-only file system" java "${command[@]}"
	learn writes_log java "${command[@]}"
	opens '{"scratch": {"extra_paths": ["/app"]}}'
	expect_in "$REMARKS" "/app is writable for logs, which needs no volume"
}

@test "headless Chromium" {
	local command=(sh -c 'chromium --headless --no-sandbox --disable-gpu --dump-dom \
		--screenshot=page.png page.html; [ -s page.png ] && echo saved || echo "no picture"
		exec sleep infinity')
	renders() {
		eventually logged saved
		logged ">rendered 42<"
	}
	dies_hardened "no picture" chromium "${command[@]}"
	learn renders chromium "${command[@]}"
	opens '{"scratch": {"extra_paths": ["/home/chrome"]}}'
}

@test "apt-get install" {
	local command=(sh -c 'apt-get -qq update && apt-get -qq install hello && hello && exec sleep infinity')
	installs() {
		eventually logged "Hello, world!"
	}
	dies_hardened "Read-only file system" apt "${command[@]}"
	learn installs apt "${command[@]}"
	opens '{"scratch": {"extra_paths": ["/usr/bin", "/usr/share/doc", "/usr/share/info",
		"/usr/share/locale", "/usr/share/man/man1", "/var/lib/apt", "/var/lib/dpkg"]}}'
	expect_in "$REMARKS" "warning: /usr/bin is writable for programs"
}

@test "strace, whose denied calls explain tells after the removal" {
	local command=(sh -c 'strace -e trace=execve echo traced && exec sleep infinity')
	traces() {
		eventually logged 'execve("/usr/bin/echo", ["echo", "traced"]'
	}
	dies_hardened "Operation not permitted" strace "${command[@]}"
	run -0 "$REDOUBT" explain "${ID:0:25}"
	expect_in "${lines[0]}" "The policy denied the system call ptrace"
	learn traces strace "${command[@]}"
	opens '{"seccomp": {"allow": ["ptrace", "process_vm_readv"]}}'
}
