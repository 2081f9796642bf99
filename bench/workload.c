/*
 * Work that measures itself, so that a container's start is no part of the figure.
 *
 *   workload calls | files | http    prints the milliseconds that a fixed loop took
 *   workload time PROGRAM [ARG...]   prints the milliseconds that the program took
 *   workload peak PROGRAM [ARG...]   prints the largest resident set in its tree, in MiB
 *
 * A child's peak starts at its parent's size, so the benchmark cannot take that one itself.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(call) must((call), #call)

enum { CALL_ROUNDS = 30000, FILE_ROUNDS = 500, HTTP_ROUNDS = 500 };

static char block[4096];

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static double milliseconds(void)
{
	struct timespec now;

	MUST(clock_gettime(CLOCK_MONOTONIC, &now));
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The kernel skips a filter for calls that it always allows. For fcntl it may have to run one. */
static void calls(void)
{
	int fd = MUST(open("/dev/zero", O_RDONLY));

	for (int i = 0; i < CALL_ROUNDS; i++) {
		MUST(getppid());
		MUST(read(fd, block, 1));
		MUST(fcntl(fd, F_GETFL));
	}
}

static void files(void)
{
	for (int i = 0; i < FILE_ROUNDS; i++) {
		int fd = MUST(open("new", O_WRONLY | O_CREAT | O_EXCL, 0644));
		struct stat status;

		MUST(write(fd, block, sizeof(block)));
		MUST(close(fd));
		MUST(rename("new", "old"));
		MUST(stat("old", &status));
		fd = MUST(open("old", O_RDONLY));
		MUST(read(fd, block, sizeof(block)));
		MUST(close(fd));
		MUST(unlink("old"));
	}
}

static void answer_forever(int listener)
{
	static const char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nok\n";

	for (;;) {
		int fd = MUST(accept(listener, NULL, NULL));

		MUST(read(fd, block, sizeof(block)));
		MUST(write(fd, reply, strlen(reply)));
		MUST(close(fd));
	}
}

static void http(void)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
	pid_t server;

	MUST(bind(listener, (struct sockaddr *)&address, size));
	MUST(getsockname(listener, (struct sockaddr *)&address, &size));
	MUST(listen(listener, 1));
	server = MUST(fork());
	if (server == 0)
		answer_forever(listener);
	for (int i = 0; i < HTTP_ROUNDS; i++) {
		int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));

		MUST(connect(fd, (struct sockaddr *)&address, size));
		MUST(write(fd, request, strlen(request)));
		while (MUST(read(fd, block, sizeof(block))) > 0)
			continue;
		MUST(close(fd));
	}
	MUST(kill(server, SIGKILL));
}

/* Returns the peak in MiB. */
static double run(char **argv)
{
	struct rusage usage;
	int status;

	if (MUST(fork()) == 0)
		MUST(execvp(argv[0], argv));
	MUST(wait3(&status, 0, &usage));
	if (status != 0)
		errx(1, "%s ended with wait status %d", argv[0], status);
	return (double)usage.ru_maxrss / 1024;
}

int main(int argc, char **argv)
{
	const char *work = argc > 1 ? argv[1] : "";
	double start = milliseconds();

	if (argc > 2 && strcmp(work, "peak") == 0)
		return printf("%f\n", run(argv + 2)) < 0;
	if (argc > 2 && strcmp(work, "time") == 0)
		run(argv + 2);
	else if (strcmp(work, "calls") == 0)
		calls();
	else if (strcmp(work, "files") == 0)
		files();
	else if (strcmp(work, "http") == 0)
		http();
	else
		errx(2, "usage: workload calls | files | http | time PROGRAM... | peak PROGRAM...");
	return printf("%f\n", milliseconds() - start) < 0;
}
