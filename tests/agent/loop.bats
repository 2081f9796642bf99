#!/usr/bin/env bats
# What an agent does with a workspace, with real tools: the image is that of tests/tools/agent-image.
# KERNEL=gvisor runs it on that kernel.
# shellcheck disable=SC2016

load ../blackbox/helpers
load ../blackbox/lib/hosts
load ../blackbox/lib/image
load ../blackbox/lib/workspace

IMAGE=docker://$REGISTRY/agent

# The store of images is the box's, so only the first test that runs needs the registry.
offer_image() {
	rt image list
	[[ $output == *"$IMAGE"* ]] || start_registry "agent=$("$TOOLS/agent-image" --lean)"
}

@test "an agent's whole loop" {
	local port one
	start_hosts
	offer_image
	new_workspace --kernel "${KERNEL:-host}" --image "$IMAGE" --publish 0:8000 \
		--allow-host '*.hosts.test' --allow-host 127.0.0.2
	expect_match "$stderr" 'published on 127.0.0.1:([0-9]+)'
	port=${BASH_REMATCH[1]}
	stop_registry

	inside 0 'git clone -q http://git.hosts.test/project.git; cd project
		pip3 -q install --break-system-packages --trusted-host pypi.hosts.test \
			-i http://pypi.hosts.test/simple/ -r requirements.txt
		npm install --silent --no-audit --registry http://npm.hosts.test/npm/
		python3 -c "import greeting; print(greeting.TEXT)"; node -p "require(\"greeting\")"'
	expect_lines 'hello from pip' 'hello from npm'
	inside 128 'git clone -q http://elsewhere.test/project.git other'
	expect_result '.denied_hosts == ["elsewhere.test"]'

	inside 1 'pytest-3 -q' --workdir project
	expect_in "$output" '1 failed'
	expect_result '.verdict == "exited"' '.denied_hosts == []'
	rt workspace cp "$W:project/calc.py" calc.py
	sed -i 's/a - b/a + b/' calc.py
	rt workspace cp calc.py "$W:project"
	inside 0 'pytest-3 -q' --workdir project
	expect_in "$output" '1 passed'

	inside 0 'python3 -m http.server 8000 & until curl -s localhost:8000 >/dev/null; do sleep 0.1; done' \
		--workdir project
	for _ in 1 2; do
		capture curl -sS "http://127.0.0.1:$port/calc.py"
		expect_in "$output" 'a + b'
	done

	rt workspace snapshot "$W" ready
	new_workspace --kernel "${KERNEL:-host}" --from ready
	inside 0 'echo one >mine; rm -r project/node_modules; python3 -c "import greeting"'
	one=$W
	new_workspace --kernel "${KERNEL:-host}" --from ready
	inside 0 'no ls mine; echo two >mine; cd project; ls node_modules; git diff --stat | tail -n 1'
	expect_in "$output" greeting '1 file changed'
	rt workspace exec "$one" cat mine
	expect "$output" one
	rt_fails 1 'in use' image remove "$IMAGE"
}

@test "the image's user has sudo, and root can install a package" {
	[ "${KERNEL:-host}" = host ] || skip "gVisor ignores the set-uid bit"
	offer_image
	new_workspace --kernel "${KERNEL:-host}" --image "$IMAGE" --allow-host example.test
	inside 0 'id -un; sudo -n id -u; sudo -n printenv http_proxy; getent hosts localhost >/dev/null' --user user
	expect_lines user 0 http://127.0.0.1:3128
	expect "$stderr" ''
	inside 0 'mkdir -p p/DEBIAN p/usr/bin; cp /usr/bin/id p/usr/bin/own-id; chmod 4755 p/usr/bin/own-id
		printf "Package: p\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n" >p/DEBIAN/control
		dpkg-deb -b p >/dev/null; dpkg -i p.deb >/dev/null'
	rt workspace stop "$W"
	inside 0 'own-id -u' --user user
	expect "$output" 0
}

@test "a job runs in the image too, as nobody and with a root that it cannot write" {
	offer_image
	rt sandbox --kernel "${KERNEL:-host}" --timeout 1m --image "$IMAGE" sh -ec \
		"$NO"'id -u; hostname; no touch /usr/x /etc/x; no sudo -n true; echo x >/tmp/a; mv /tmp/a .; git --version'
	expect "${lines[*]:0:2}" '65534 sandbox'
}
