#include "serve/root/state_directory.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "serve/root/jail.h"

#define LOCK_PATIENCE_SECONDS 2

static void on_alarm(int signal)
{
	(void)signal;
}

static int take_lock(int directory, struct error *err)
{
	AUTO_CLOSE int lock =
		openat(directory, "lock", O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	int locked;

	if (lock < 0 || sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) < 0)
		return fail_errno(err, "open its lock");
	alarm(LOCK_PATIENCE_SECONDS);
	locked = flock(lock, LOCK_EX);
	alarm(0);
	if (locked < 0 && errno == EINTR)
		return fail_code(err, EBUSY, "another redoubt-serve is using it");
	return locked < 0 ? fail_errno(err, "lock") : fd_take(&lock);
}

static int make_store(int directory, struct error *err)
{
	AUTO_CLOSE int store = -1;

	if (mkdirat(directory, "store", 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "mkdir store");
	store = openat(directory, "store", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (store < 0 || fchown(store, JAIL_ID, JAIL_ID) < 0 || fchmod(store, 0700) < 0 ||
	    fsync(directory) < 0)
		return fail_errno(err, "give store to uid %d", JAIL_ID);
	return 0;
}

int state_directory_open(struct arena *arena, const char *path, struct state_directory *state,
			 struct error *err)
{
	AUTO_CLOSE int directory = directory_open_or_make(path, 0700, err);
	AUTO_CLOSE int lock = directory < 0 ? -1 : take_lock(directory, err);

	if (lock < 0 || make_store(directory, err) < 0)
		return fail_context(err, "--state %s", path);
	*state = (struct state_directory){fd_take(&directory), fd_take(&lock),
					  arena_printf(arena, "%s/store", path)};
	return 0;
}
