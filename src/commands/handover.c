#include "commands/handover.h"

#include <fcntl.h>
#include <limits.h>

int handover_check(struct workload_options *workload, bool has_terminal, bool detached,
		   struct error *err)
{
	const char **paths[] = {&workload->console_socket, &workload->pidfd_socket,
				&workload->pid_file};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (text_equal(*paths[i], ""))
			*paths[i] = NULL;
	if (has_terminal && detached && !workload->console_socket)
		return fail(err, "cannot allocate tty if redoubt will detach without setting "
				 "console socket");
	if (workload->console_socket && (!has_terminal || !detached))
		return fail(err,
			    "cannot use console socket if redoubt will not detach or allocate tty");

	/* What we were given is not close-on-exec; what we have opened in its place since is. */
	for (uint32_t i = 0; i < workload->extra_fds; i++)
		if (i > INT_MAX - 4 || fcntl((int)i + 3, F_GETFD) != 0)
			return fail(err,
				    "unable to stat preserved-fd %u (of %u): it was not passed in",
				    i, workload->extra_fds);
	return 0;
}
