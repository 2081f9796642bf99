/* A pod's first process: holds its namespaces, reaps orphans and ends on request. */
#include <signal.h>
#include <unistd.h>

static void quit(int signal_number)
{
	(void)signal_number;
	_exit(0);
}

int main(void)
{
	(void)signal(SIGTERM, quit);
	(void)signal(SIGINT, quit);
	(void)signal(SIGCHLD, SIG_IGN);
	for (;;)
		pause();
}
