/*
 * Usage: rogue jail DIRECTORY | rogue order CASE | rogue request CASE | rogue clerk SCRIPT
 *
 * Stands in for a front that does what the real one never would, and prints what it is told:
 * by the kernel inside the jail, by a worker for a bad order, by the master or a clerk for a bad
 * request.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "serve/common/fields.h"
#include "serve/common/job_order.h"
#include "serve/common/protocol.h"
#include "serve/root/jail.h"
#include "serve/root/master.h"
#include "serve/root/usher.h"

static void report(const char *what, long result)
{
	dprintf(STDOUT_FILENO, "%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "allowed");
}

static int try_jail(const char *directory, struct error *err)
{
	char *none[] = {NULL};

	if (jail_enter(directory, err) < 0)
		return -1;
	report("own file", open("/file", O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
	report("host file", open("/../../etc/passwd", O_RDONLY | O_CLOEXEC));
	report("socket", socket(AF_UNIX, SOCK_STREAM, 0));
	report("exec", execve("/file", none, none));
	report("clone", syscall(SYS_clone, CLONE_SIGHAND, 0, 0, 0, 0));
	report("signal", kill(getpid(), 0));
	report("unshare", unshare(0));
	report("link", symlink("file", "/link"));
	report("owner", fcntl(STDOUT_FILENO, F_SETOWN, 0));
	report("code", (long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	/* The filter answers before the kernel looks for the socket, so none is needed. */
	report("send", sendto(-1, "", 0, MSG_NOSIGNAL, NULL, 0));
	report("connect by sendto", sendto(-1, "", 0, MSG_FASTOPEN | MSG_NOSIGNAL, NULL, 0));
	report("connect by sendmsg", sendmsg(-1, &(struct msghdr){0}, MSG_FASTOPEN));
	_exit(0);
}

static void send_order(int master, const char *which)
{
	AUTO_FREE struct arena arena = {0};
	struct order order = {.id = "id", .client = "client", .code = {"true", 4}};
	struct delivery delivery;
	struct text text;
	int worker;

	if (text_equal(which, "limit"))
		order.limits.wall_ms = 3600000;
	if (text_equal(which, "name"))
		list_add(&arena, &order.files)->name = "../name";
	if (text_equal(which, "command"))
		strings_add(&arena, &order.command, "id");
	text = order_encode(&arena, &order);
	memo_send(master,
		  (struct memo){MEMO_PREPARE, .language = 1, .cold = text_equal(which, "limit")},
		  NULL, 0, -1);
	memo_receive(master, &delivery);
	worker = delivery.fd;
	memo_receive(worker, &delivery);
	fd_write_all(delivery.fd, text.data, text.length);
	memo_send(worker,
		  (struct memo){MEMO_RUN, .order_size = text_equal(which, "size")
								? UINT32_MAX
								: (uint32_t)text.length},
		  NULL, 0, -1);
	memo_receive(worker, &delivery);
	dprintf(STDOUT_FILENO, "%s: %s\n", delivery.memo.type == MEMO_FAILED ? "refused" : "ran",
		delivery.data);
}

static void send_request(int master, const char *which)
{
	struct memo request = {MEMO_PREPARE, .language = 1};
	struct delivery delivery;

	if (text_equal(which, "language"))
		request.language = 1000;
	if (text_equal(which, "type"))
		request.type = MEMO_RESULT;
	memo_send(master, request, "x", text_equal(which, "data"), -1);
	memo_receive(master, &delivery);
}

static int try_root_side(void (*front)(int, const char *), const char *which, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int spool = open(".", O_PATH | O_CLOEXEC);
	struct languages languages;
	struct service_config config;
	struct master_plan plan = {&config, &languages, .spool = spool, .lock = -1};
	int ends[2];

	if (config_parse(&arena, (const char *[]){NULL}, &config, err) < 0 ||
	    languages_load(&arena, &config, &languages, err) < 0 || master_block_signals(err) < 0)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "socketpair");
	plan.front = fork();
	if (plan.front < 0)
		return fail_errno(err, "fork");
	if (plan.front == 0) {
		front(ends[1], which);
		_exit(0);
	}
	close(ends[1]);
	plan.channel = ends[0];
	return master_run(&plan, err);
}

/* Each word is a request's type, or one of its fields as KEY=VALUE. "." sends it to a new clerk. */
static int try_clerks(const char *script, struct error *err)
{
	static struct parcel reply;
	AUTO_FREE struct arena arena = {0};
	struct strings words = text_split(&arena, script, " \t\n");
	struct text request = {.arena = &arena};
	struct service_config config;
	struct templates templates;
	struct clerk_plan plan = {&config, &templates, getenv("STATE")};
	uint32_t type = 0;
	int usher;
	int clerk;

	if (config_parse(&arena, (const char *[]){NULL}, &config, err) < 0 ||
	    templates_load(&arena, &config, &templates, err) < 0 ||
	    (usher = usher_start(&plan, &(struct state_directory){-1, -1}, &(struct languages){0},
				 err)) < 0)
		return -1;
	FOR_EACH(word, &words) {
		char *value = arena_strdup(&arena, *word);
		const char *key = strsep(&value, "=");

		fields_add(&request, key, value);
		if (value || parse_u32(key, &type))
			continue;
		parcel_send(usher, PARCEL_CLERK, 0, NULL, 0, -1);
		parcel_receive(usher, &reply, &clerk);
		parcel_send_message(clerk, type, &request, -1);
		parcel_receive(clerk, &reply, NULL);
		dprintf(STDOUT_FILENO, "%s\n", reply.type == PARCEL_FAILED ? reply.data : "done");
		request.length = 0;
		close(clerk);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct error err;

	if (argc != 3)
		return 2;
	if ((text_equal(argv[1], "jail") ? try_jail(argv[2], &err)
	     : text_equal(argv[1], "clerk")
		     ? try_clerks(argv[2], &err)
		     : try_root_side(text_equal(argv[1], "order") ? send_order : send_request,
				     argv[2], &err)) == 0)
		return 0;
	dprintf(STDOUT_FILENO, "%s\n", err.text);
	return 1;
}
