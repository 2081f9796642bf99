#!/usr/bin/env bats
# `sandbox --allow-host` and `--publish`: the proxy, as a job's programs and the host meet it.
# shellcheck disable=SC2016

load helpers
load lib/hosts
load lib/rootless
load lib/sandbox

# A job with room for real tools, which trusts the test hosts.
tool_job() {
	job "$1" --cpus 2 --memory 1G --pids 256 --ro hosts/ca.pem:/ca.pem \
		--env CURL_CA_BUNDLE=/ca.pem "${@:2}"
}

# Runs the Python on stdin in a job. ask() sends bytes to the proxy, and returns its connection.
python_job() {
	tool_job 0 "$@" -- python3 -c '
import socket, sys
def ask(request):
    connection = socket.create_connection(("127.0.0.1", 3128))
    connection.sendall(request)
    return connection
def rest(connection):
    return connection.makefile("rb").read().decode()
exec(sys.argv[1])' "$(cat)"
}

proxy_pid() {
	PROXY=$(pgrep --exact redoubt-proxy)
}

# bats test_tags=kernel
@test "network: a listed name is reached by HTTP, CONNECT and SOCKS5, and no other is looked up" {
	start_public_hosts
	tool_job 0 --allow-host web.hosts.test --allow-host '*.wild.test:80' sh -c '
		try() { curl -s -o /dev/null -w "%{http_code} %{http_connect} " "$@"; echo $?; }
		try http://web.hosts.test/echo
		try https://web.hosts.test/echo
		try --socks5-hostname 127.0.0.1:3128 https://web.hosts.test/echo
		try http://a.b.wild.test/echo
		try https://a.b.wild.test/echo
		try http://wild.test/echo
		try --socks5-hostname 127.0.0.1:3128 http://secret.other.test/
		try http://'"$PUBLIC_ADDRESS"'/echo
		try --noproxy "*" http://'"$PUBLIC_ADDRESS"'/echo
		curl -s http://wild.test/'
	expect_lines '200 000 0' '200 200 0' '200 000 0' '200 000 0' '000 403 56' '403 000 0' \
		'000 000 97' '403 000 0' '000 000 7' \
		'redoubt: wild.test is not among the allowed hosts; --allow-host adds one'
	expect_result '.denied_hosts == ["a.b.wild.test:443", "secret.other.test", "'"$PUBLIC_ADDRESS"'", "wild.test"]'
	capture grep lookup hosts/log
	expect_lines lookup\ {web.hosts.test,web.hosts.test,web.hosts.test,a.b.wild.test}
}

@test "network: a private address or the host's own needs an entry of its own" {
	start_public_hosts
	spawn own.out "$HERE/../tools/test-hosts" own "$OWN_ADDRESS"
	spawn local.out "$HERE/../tools/test-hosts" local 127.0.0.1
	wait_until has_text own.out ready
	wait_until has_text local.out ready
	tool_job 0 --allow-host '*' --allow-host 0.0.0.0/0 sh -c 'for host in "$@"; do
		curl -s -o /dev/null -w "%{http_code}\n" --noproxy "" "http://$host/echo"; done' - \
		"$PUBLIC_ADDRESS" "$OWN_ADDRESS" localhost 127.0.0.1 '[::ffff:127.0.0.1]' 0.0.0.0
	expect_lines 200 403 403 403 403 403
	expect_result '.denied_hosts == ["'"$OWN_ADDRESS"'", "localhost", "127.0.0.1", "0.0.0.0"]'
	expect "$(cat own/log local/log)" $'start\nstart'
	tool_job 0 --allow-host "$OWN_ADDRESS" --allow-host localhost --allow-host 127.0.0.1:80 \
		sh -c 'for host in "$@"; do curl -s "http://$host/echo" | grep Host; done' - \
		"$OWN_ADDRESS" localhost 127.0.0.1
	expect_lines "Host: "{"$OWN_ADDRESS",localhost,127.0.0.1}
}

@test "network: the server name of TLS and the Host of HTTP are those that were allowed" {
	start_hosts
	tool_job 0 --allow-host web.hosts.test --allow-host 127.0.0.2 sh -c '
		curl -s --connect-to ::web.hosts.test: https://hidden.hosts.test/echo; echo $?
		curl -s --connect-to ::web.hosts.test: --socks5-hostname 127.0.0.1:3128 \
			https://socks.hosts.test/echo; echo $?
		curl -sk --connect-to ::web.hosts.test: https://127.0.0.2/echo; echo $?
		curl -s -H "Host: hidden.hosts.test" http://web.hosts.test/echo | grep Host'
	expect_lines 35 35 35 'Host: web.hosts.test'
	expect_result '.denied_hosts == ["hidden.hosts.test", "socks.hosts.test", "web.hosts.test"]'
	expect_not_in "$(cat hosts/log)" hello
}

@test "network: git, pip, npm and apt work through the proxy with no set-up" {
	require_program pip3
	require_program npm
	start_hosts
	tool_job 0 --allow-host '*.hosts.test' --allow-host 127.0.0.2 --env GIT_SSL_CAINFO=/ca.pem \
		--env npm_config_cafile=/ca.pem sh -ec '
		git clone -q https://git.hosts.test/project.git
		cd project
		head -c 2000000 /dev/urandom >large
		git add large
		git -c user.name=a -c user.email=a@hosts.test commit -qm large
		git push -q http://git.hosts.test/project.git HEAD:pushed
		pip3 -q install --cert "$CURL_CA_BUNDLE" --target lib -i https://pypi.hosts.test/simple/ \
			-r requirements.txt
		PYTHONPATH=lib python3 -c "import greeting; print(greeting.TEXT)"
		npm install --silent --no-audit --no-update-notifier --registry https://npm.hosts.test/npm/
		node -p "require(\"greeting\")"
		mkdir -p apt/lists/partial
		echo "deb [trusted=yes] http://apt.hosts.test/debian ./" >apt/sources.list
		touch apt/status
		for command in update "download greeting"; do
			apt-get -qq -o Dir::Etc="$PWD/apt" -o Dir::State="$PWD/apt" -o Dir::Cache="$PWD/apt" \
				-o Dir::State::status="$PWD/apt/status" $command
		done
		cat greeting*.deb'
	expect_lines 'hello from pip' 'hello from npm' 'not a real package'
	git -C hosts/project.git rev-parse --quiet --verify pushed:large
}

@test "network: Java uses the proxy, and its own loopback directly" {
	require_program javac
	start_hosts
	cat >Get.java <<-'EOF'
		class Get {
			public static void main(String[] urls) throws Exception {
				for (String url : urls)
					try {
						System.out.println(new java.net.URL(url).openStream().readAllBytes().length);
					} catch (java.net.ConnectException refused) {
						System.out.println("direct");
					}
			}
		}
	EOF
	tool_job 0 --allow-host web.hosts.test --allow-host 127.0.0.2 --copy-in Get.java \
		java Get.java http://web.hosts.test/bytes/5 http://localhost:1/
	expect_lines 5 direct
}

@test "network: bytes, half-closes and resets pass as on a direct connection" {
	start_hosts
	python_job --allow-host '*.hosts.test' --allow-host 127.0.0.2 <<'EOF'
import hashlib, os
tunnel = ask(b"CONNECT echo.hosts.test:7 HTTP/1.1\r\n\r\n")
reader = tunnel.makefile("rb")
print([reader.readline() for _ in range(3)][2].decode().strip())
data = b"x" + os.urandom(8 << 20)
tunnel.sendall(data)
tunnel.shutdown(socket.SHUT_WR)
print(reader.read() == data)

post = ask(b"POST http://a.hosts.test/echo HTTP/1.1\r\nContent-Length: %d\r\n"
           b"Expect: 100-continue\r\n\r\n" % len(data))
print(post.recv(100).decode().strip())
post.sendall(data + b"GET http://b.hosts.test/echo/secret HTTP/1.1\r\n\r\n")
post.shutdown(socket.SHUT_WR)
answer = rest(post)
print(hashlib.sha256(data).hexdigest() in answer, "keep-alive" in answer)

try:
    rest(ask(b"GET http://a.hosts.test/cut HTTP/1.1\r\n\r\n"))
except ConnectionResetError:
    print("reset")
EOF
	expect_lines welcome True 'HTTP/1.1 100 Continue' 'True False' reset
	expect_not_in "$(cat hosts/log)" secret
}

@test "network: bad requests and too many connections get an answer, and the proxy goes on" {
	start_hosts
	python_job --allow-host 127.0.0.2 <<'EOF'
import time
def status(request):
    with ask(request) as connection:
        return connection.recv(100).split()[1].decode()
for request in (b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01", b"GET " + b"x" * 100000,
                b"GET https://127.0.0.2/ HTTP/1.1\r\n\r\n", b"CONNECT 127.0.0.2:9 HTTP/1.1\r\n\r\n",
                b"CONNECT \x1b[2J\xff:1 HTTP/1.1\r\n\r\n"):
    print(status(request))
held = [ask(b"") for _ in range(300)]
print(status(b""))
held.clear()
while status(b"GET http://127.0.0.2/echo HTTP/1.1\r\n\r\n") != "200":
    time.sleep(0.05)
EOF
	expect_lines 400 400 431 501 502 400 503
}

@test "network: a flood gets one second of CPU time, and then a quarter of the time" {
	local fields began=${EPOCHREALTIME/./} hundredths
	start_job --cpus 2 --allow-host a.test python3 -c '
import socket, time
request = b"GET http://b.test/ HTTP/1.1\n" + b"a:\n" * 10000 + b"\n"
end = time.time() + 3
while time.time() < end:
    with socket.create_connection(("127.0.0.1", 3128)) as connection:
        connection.sendall(request)
        connection.recv(1)
print("ready", flush=True)
time.sleep(100)'
	proxy_pid
	read -ra fields <"/proc/$PROXY/stat"
	hundredths=$(((${EPOCHREALTIME/./} - began) / 10000))
	kill "$SPAWNED"
	await_job 143
	((fields[13] + fields[14] <= 110 + hundredths / 4)) ||
		fail "it took $((fields[13] + fields[14])) of $hundredths hundredths of a second"
}

# bats test_tags=kernel
@test "network: a published port reaches the job from the host's loopback alone, through a jail" {
	local task status_text
	start_job --publish 8080:80 --publish 8081 python3 -c '
import socket
servers = socket.create_server(("127.0.0.1", 80)), socket.create_server(("::1", 8081), family=socket.AF_INET6)
print("ready", flush=True)
for server in servers:
    connection = server.accept()[0]
    connection.sendall(connection.makefile("rb").read().upper())
    connection.close()'
	proxy_pid
	for task in /proc/"$PROXY"/task/*; do
		slurp status_text "$task/status"
		expect_in "$status_text" $'Uid:\t2147418113\t2147418113\t2147418113' $'Gid:\t2147418113' \
			$'CapPrm:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'
	done
	expect_not_in "$(<"/proc/$PROXY/cgroup")" sandbox
	capture socat -u /dev/null TCP:127.0.0.2:8080
	expect_in "$stderr" refused
	capture "${RT[@]}" sandbox --publish 8080 true
	expect_in "$status $stderr" 125 '127.0.0.1:8080: address already in use'
	expect "$(socat -t "$PATIENCE" - TCP:127.0.0.1:8080 <<<four)" FOUR
	expect "$(socat -t "$PATIENCE" - TCP:127.0.0.1:8081 <<<six)" SIX
	await_job 0
	gone "$PROXY" || fail "the proxy outlives its job"
	job 0 --publish 8080 true
}

# A job that sends on `connection` until no buffer on the way has room, and then ends.
FILL_AND_END='
import select
connection.setblocking(False)
size = 0
while select.select([], [connection], [], 0.1)[1]:
    size += connection.send(bytes(65536))
print("sent", size)'

await_sender() {
	wait_until has_text job.out sent
	wait_until has_text result.json verdict
	SENT=$(sed -n 's/^sent //p' job.out)
}

@test "network: what a job sent before it ended still arrives, in both directions" {
	start_job --publish 8080 python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 8080))
print("ready", flush=True)
connection = server.accept()[0]'"$FILL_AND_END"
	exec 7<>/dev/tcp/127.0.0.1/8080
	await_sender
	expect "$(wc -c <&7)" "$SENT"
	await_job 0
	mkfifo upload
	exec 7<>upload
	spawn sink.out socat -d -d -u TCP-LISTEN:9000,bind=127.0.0.2 OPEN:upload 7<&-
	wait_until has_text sink.out listening
	exec 8<upload 7<&-
	start_job --allow-host 127.0.0.2:9000 python3 -c 'import socket
connection = socket.create_connection(("127.0.0.1", 3128))
connection.sendall(b"CONNECT 127.0.0.2:9000 HTTP/1.1\r\n\r\n")
connection.recv(1000)
print("ready", flush=True)'"$FILL_AND_END"
	await_sender
	expect "$(wc -c <&8)" "$SENT"
	await_job 0
}

@test "network: without a list or a port there is no proxy, and it ends with a killed job" {
	start_job sh -c 'env | grep -i proxy; echo ready; sleep 100'
	expect "$(<job.out)" ready
	! proxy_pid || fail "there is a proxy"
	kill "$SPAWNED"
	await_job 143
	start_job --allow-host a.test sh -c 'echo ready; sleep 100'
	proxy_pid
	kill -KILL "$SPAWNED"
	wait_until gone "$PROXY"
	job 0 true
}

@test "network: a policy lists hosts too, and refuses a container that has no proxy" {
	start_hosts
	echo '{"version": 1, "extends": "untrusted",
		"network": {"allow_hosts": ["a.hosts.test", "127.0.0.2"]}}' >listed.json
	tool_job 0 --policy ./listed.json --allow-host b.hosts.test \
		curl -s -w '%{http_code}\n' http://{a,b,c}.hosts.test/bytes/0
	expect_in "$output" $'200\n200\nredoubt: c.hosts.test is not' 403
	rt_fails 1 network.allow_hosts --policy ./listed.json run "$ID"
	rt_fails 125 'not a URL' sandbox --allow-host https://a.hosts.test true
	rt_fails 125 '[HOSTPORT:]PORT' sandbox --publish 80/udp true
}

# bats test_tags=kernel
@test "network: both directions work rootless" {
	start_hosts
	mkdir -m 700 runtime
	chown 65534:65534 runtime
	export XDG_RUNTIME_DIR=$WORK/runtime
	delegate_cgroup
	become_nobody in_delegated_cgroup
	start_job --policy compat --allow-host web.hosts.test --allow-host 127.0.0.2 --publish 8080 \
		python3 -c '
import socket, subprocess
server = socket.create_server(("127.0.0.1", 8080))
print("ready", flush=True)
server.accept()[0].sendall(subprocess.check_output(["curl", "-s", "web.hosts.test/echo", "other.test"]))'
	capture socat -u TCP:127.0.0.1:8080 -
	expect_in "$output" 'Host: web.hosts.test' 'other.test is not among'
	await_job 0
	expect_result '.denied_hosts == ["other.test"]'
}
