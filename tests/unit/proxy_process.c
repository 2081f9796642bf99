/*
 * A real proxy, through the calls that other processes make. The test has a network of its own, and
 * that one namespace plays both the host's and the container's.
 */
#include "test.h"

#include <sched.h>
#include <signal.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "launch/network.h"
#include "proxy/proxy.h"
#include "proxy/tcp.h"
#include "scratch.h"

#define SERVER_PORT 8000

static uint64_t soon(void)
{
	return deadline_after(30 * NS_PER_SECOND);
}

static struct proxy_request request_for(struct arena *arena, const struct scratch *files,
					const char *allowed, struct error *err)
{
	static const struct host host;
	static const struct cgroup cgroup;
	static bool has_network;
	struct proxy_request request = {&host, &cgroup, files->dir, files->path};

	if (!has_network && unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
		skip(); /* ordinary users cannot make user namespaces here */
	has_network = true;
	assert_succeeds(network_raise_link("lo", err));
	request.init = pidfd_open(getpid(), 0);
	assert_succeeds(request.network = loopback_open_namespace(getpid(), err));
	assert_succeeds(host_rules_add(arena, &request.access.allowed, allowed, err));
	request.access.trusted = request.access.allowed;
	return request;
}

static ssize_t await_bytes(int socket, struct text *bytes)
{
	assert_int_equal(poll_until(&(struct pollfd){socket, POLLIN}, 1, soon()), 1);
	return tcp_receive(socket, bytes, 4096);
}

static int tunnel(struct arena *arena, const char *target, const char *status)
{
	const char *head = arena_printf(arena, "CONNECT %s HTTP/1.1\r\n\r\n", target);
	const int fd = loopback_dial(PROXY_PORT, soon());
	struct text reply = {.arena = arena};

	assert_int_equal(fd_write_all(fd, head, strlen(head)), 0);
	await_bytes(fd, &reply);
	assert_contains(reply.data, status);
	return fd;
}

static struct proxy_report report_since(struct arena *arena, int dir, uint64_t since)
{
	struct proxy_report report;
	struct error error, *err = &error;

	assert_succeeds(ledger_read(arena, dir, since, &report, err));
	return report;
}

static const char *denied_since(struct arena *arena, int dir, uint64_t since)
{
	const struct proxy_report report = report_since(arena, dir, since);

	return text_join(arena, &report.denied_hosts, " ");
}

TEST(new_lists_end_the_connections_that_they_no_longer_allow)
{
	AUTO_SCRATCH struct scratch files = scratch_make(arena);
	struct proxy_request request = request_for(arena, &files, "127.0.0.1", err);
	AUTO_CLOSE int kept_server = tcp_listen(&(uint16_t){SERVER_PORT}, 8);
	AUTO_CLOSE int lost_server = tcp_listen(&(uint16_t){SERVER_PORT + 1}, 8);
	int proxy = proxy_start(&request, err);
	AUTO_CLOSE int kept = tunnel(arena, "127.0.0.1:8000", " 200 ");
	AUTO_CLOSE int lost = tunnel(arena, "127.0.0.1:8001", " 200 ");
	AUTO_CLOSE int far = accept(kept_server, NULL, NULL);
	struct text bytes = {.arena = arena};

	assert_true(fd_has_input(lost_server));
	request.access.allowed.items[0].port = SERVER_PORT;
	assert_succeeds(proxy_set_access(request.path, &request.access, err));
	assert_int_equal(await_bytes(lost, &bytes), -1);
	assert_int_equal(errno, ECONNRESET);
	assert_int_equal(write(kept, "x", 1), 1);
	assert_int_equal(await_bytes(far, &bytes), 1);
	close(tunnel(arena, "127.0.0.1:8001", " 403 "));
	assert_string_equal(denied_since(arena, request.dir, 0), "127.0.0.1:8001");

	request.access.trusted = (struct host_rules){0};
	assert_succeeds(proxy_set_access(request.path, &request.access, err));
	close(tunnel(arena, "127.0.0.1:8000", " 403 "));
	proxy_stop(&proxy);
	assert_int_equal(proxy_set_access(request.path, &request.access, err), -1);
	assert_int_equal(err->code, ESRCH);
}

TEST(the_ledger_tells_use_and_outlasts_a_killed_proxy)
{
	AUTO_SCRATCH struct scratch files = scratch_make(arena);
	struct proxy_request request = request_for(arena, &files, "127.0.0.1", err);
	AUTO_CLOSE int server = tcp_listen(&(uint16_t){SERVER_PORT}, 8);
	int proxy = proxy_start(&request, err);
	AUTO_CLOSE int client = -1;
	uint64_t moment;

	assert_false(report_since(arena, request.dir, 0).in_use);
	assert_fails_with(proxy_start(&request, err), "running already");
	client = tunnel(arena, "127.0.0.1:8000", " 200 ");
	assert_true(fd_has_input(server));
	assert_false(fd_has_input(client));
	assert_true(report_since(arena, request.dir, 0).in_use);
	close(tunnel(arena, "early.test:1", " 403 "));
	assert_succeeds(proxy_end(request.path, err));
	assert_false(report_since(arena, request.dir, 0).running);
	assert_false(report_since(arena, request.dir, 0).in_use);
	fd_close(&proxy);

	assert_succeeds(proxy = proxy_start(&request, err));
	moment = clock_now();
	close(tunnel(arena, "LATE.test.:1", " 403 "));
	assert_string_equal(denied_since(arena, request.dir, 0), "early.test late.test");
	assert_string_equal(denied_since(arena, request.dir, moment), "late.test");
	for (uint64_t end = soon(); report_since(arena, request.dir, 0).in_use;)
		assert_true(clock_now() < end);
	assert_true(report_since(arena, request.dir, 0).last_used > moment);
	proxy_stop(&proxy);
}

TEST(the_ledger_keeps_the_latest_hosts_and_gives_nothing_else)
{
	AUTO_SCRATCH struct scratch files = scratch_make(arena);
	const int dir = files.dir;
	struct ledger *ledger;

	assert_false(report_since(arena, dir, 0).running);
	ledger = ledger_claim(dir, err);
	for (int i = 0; i < 2 * LEDGER_HOSTS; i++) {
		ledger_note_denial(ledger, "often.test");
		ledger_note_denial(ledger, arena_printf(arena, "h%d.test", i));
	}
	ledger_note_denial(ledger, "\033[2J\"");
	assert_int_equal(report_since(arena, dir, 0).denied_hosts.count, LEDGER_HOSTS - 1);
	assert_true(text_ends_with(denied_since(arena, dir, 0), " h126.test often.test h127.test"));
	ledger_unmap(&ledger);
}

TEST(a_port_is_reached_without_a_proxy_but_never_the_proxys_own)
{
	AUTO_SCRATCH struct scratch files = scratch_make(arena);
	const struct proxy_request request = request_for(arena, &files, "a.test", err);
	AUTO_CLOSE int server = tcp_listen(&(uint16_t){SERVER_PORT}, 8);
	AUTO_CLOSE int fd = loopback_connect(request.network, SERVER_PORT, err);

	assert_succeeds(fd);
	assert_true(fd_has_input(server));
	assert_fails_with(loopback_connect(request.network, 8001, err), "connection refused");
	assert_fails_with(loopback_connect(request.network, PROXY_PORT, err), "the proxy's");
}

RUN_TESTS(cmocka_unit_test(new_lists_end_the_connections_that_they_no_longer_allow),
	  cmocka_unit_test(the_ledger_tells_use_and_outlasts_a_killed_proxy),
	  cmocka_unit_test(the_ledger_keeps_the_latest_hosts_and_gives_nothing_else),
	  cmocka_unit_test(a_port_is_reached_without_a_proxy_but_never_the_proxys_own))
