#!/usr/bin/env bats
# Debian's own software runs unmodified under the hardened policy.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

@test "nginx serves a page" {
	start web --tmpfs /var/lib/nginx --publish 127.0.0.1:8080:80 "$DEBIAN" nginx -g 'daemon off;'
	eventually curl --fail --silent http://127.0.0.1:8080/
	expect_in "$(curl --silent http://127.0.0.1:8080/)" "Welcome to nginx"
	docker stop web
	prints 0 field web .State.ExitCode
}

@test "PostgreSQL makes a cluster on a volume, and a second container reads it" {
	local setup='PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; export PGDATA=/var/lib/postgresql/data; cd /'
	prints 6 in_debian --user postgres --volume pg:/var/lib/postgresql <<-END
		$setup
		initdb --no-sync >&2
		pg_ctl --wait start >&2
		psql -qAt -c 'create table t as select generate_series(1, 3) n' -c 'select sum(n) from t'
		pg_ctl stop >&2
	END
	prints 3 in_debian --user postgres --volume pg:/var/lib/postgresql <<-END
		$setup
		pg_ctl --wait start >&2
		psql -qAt -h 127.0.0.1 -c 'select count(*) from t'
	END
}

@test "Redis keeps its data on a volume" {
	local flags=(--user redis --volume redis:/var/lib/redis "$DEBIAN" redis-server --dir /var/lib/redis)
	start first "${flags[@]}"
	eventually prints OK docker exec first redis-cli set key value
	docker exec first redis-cli bgsave
	docker stop first
	start second "${flags[@]}"
	eventually prints value docker exec second redis-cli get key
}

@test "gcc and make build a program in /tmp, which runs" {
	prints built in_debian <<-'END'
		cd /tmp
		printf '#include <stdio.h>\nint main(void) { puts("built"); }\n' >hello.c
		make -s hello
		./hello
	END
}

@test "Python runs multiprocessing" {
	prints "[1, 2, 3]" once "$DEBIAN" python3 -c '
import multiprocessing
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2, -3]))'
}

@test "Python runs asyncio with sockets and a subprocess" {
	prints "echo 7" once "$DEBIAN" python3 -c '
import asyncio

async def answer(reader, writer):
    writer.write(await reader.readline())
    writer.close()

async def main():
    await asyncio.start_server(answer, "127.0.0.1", 7000)
    reader, writer = await asyncio.open_connection("localhost", 7000)
    writer.write(b"echo\n")
    child = await asyncio.create_subprocess_shell("exit 7")
    print((await reader.readline()).decode().strip(), await child.wait())

asyncio.run(main())'
}

@test "Python makes a virtual environment, whose pip runs" {
	run -0 in_debian <<<'python3 -m venv /tmp/env; /tmp/env/bin/pip --version'
	expect_in "$output" "from /tmp/env/lib"
}

@test "Node serves itself, with a worker thread and a child process" {
	prints "child worker" once "$DEBIAN" node -e '
		const child = require("child_process").execSync("printf child");
		new (require("worker_threads").Worker)(
			`require("worker_threads").parentPort.postMessage("worker")`, {eval: true}
		).on("message", message => {
			const server = require("http").createServer((_, reply) => reply.end(`${child} ${message}`));
			server.listen(3000, async () => {
				console.log(await (await fetch("http://127.0.0.1:3000")).text());
				process.exit();
			});
		});'
}

@test "Java compiles and runs a program with threads and a child process" {
	prints "5050 7" in_debian <<-'END'
		cat >/tmp/Main.java <<JAVA
		class Main {
			public static void main(String[] args) throws Exception {
				int sum = java.util.stream.IntStream.rangeClosed(1, 100).parallel().sum();
				System.out.println(sum + " " + new ProcessBuilder("sh", "-c", "exit 7").start().waitFor());
			}
		}
		JAVA
		java /tmp/Main.java
	END
}

@test "git commits and clones" {
	prints first in_debian <<-'END'
		cd /tmp
		git init --quiet --initial-branch main origin
		git -C origin -c user.name=a -c user.email=a@example.org commit --quiet --allow-empty -m first
		git clone --quiet file:///tmp/origin copy
		git -C copy log --format=%s
	END
}

@test "ping works for root and for others" {
	expect_in "$(once "$DEBIAN" ping -c 1 127.0.0.1)" "1 received"
	expect_in "$(once --user nobody "$DEBIAN" ping -c 1 127.0.0.1)" "1 received"
}

@test "root becomes another user with su" {
	prints postgres once "$DEBIAN" su postgres -c 'id -un'
}

@test "ephemeral: dpkg installs a set-uid file, useradd works, and nothing lasts" {
	RUNTIME=redoubt-ephemeral start agent "$DEBIAN" sleep 1000
	prints $'4755 root\nalice' docker exec agent bash -euc '
		mkdir -p /tmp/package/{DEBIAN,usr/bin}
		printf "%s\n" "Package: sample" "Version: 1" "Architecture: all" \
			"Maintainer: nobody" "Description: sample" >/tmp/package/DEBIAN/control
		install -m 4755 /bin/true /tmp/package/usr/bin/sample
		dpkg-deb --build /tmp/package /tmp/sample.deb >&2
		dpkg -i /tmp/sample.deb >&2
		useradd --create-home alice
		stat -c "%a %U" /usr/bin/sample
		stat -c %U /home/alice'
	docker stop --time 0 agent >/dev/null
	prints "" docker diff agent
	docker start agent
	docker exec agent bash -euc 'test ! -e /usr/bin/sample; ! id alice'
}
