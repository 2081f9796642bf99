#include "proxy/ledger.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "policy/host_rules.h"

#define LEDGER_FILE "proxy.ledger"
#define LEDGER_VERSION 1
#define MOST_READINGS 4

struct denied_host {
	uint64_t moment; /* of the last refusal; 0 for a free entry */
	char host[264];
};

struct ledger {
	uint32_t version;
	uint32_t open_connections;
	uint64_t last_used;
	struct denied_host denied[LEDGER_HOSTS];
};

_Static_assert(sizeof(struct ledger) == 17424, "another layout needs another LEDGER_VERSION");

/* 1 for a ledger that is whole and of this version, else 0; or -1 with errno. */
static int load(int fd, struct ledger *ledger)
{
	ssize_t size = pread(fd, ledger, sizeof(*ledger), 0);

	return size < 0 ? -1 : size == sizeof(*ledger) && ledger->version == LEDGER_VERSION;
}

/* What a killed proxy has left, or an earlier boot, whose clock had gone further. */
static void carry_over(struct ledger *ledger)
{
	const uint64_t now = clock_now();

	ledger->last_used = ledger->open_connections ? now : MIN(ledger->last_used, now);
	ledger->open_connections = 0;
	for (size_t i = 0; i < LEDGER_HOSTS; i++)
		if (ledger->denied[i].moment > now)
			ledger->denied[i] = (struct denied_host){0};
}

/* Written out, since a store to a hole on a full disk would be SIGBUS. */
static struct ledger *renew_and_map(int fd)
{
	struct ledger stored;

	if (load(fd, &stored) <= 0)
		stored = (struct ledger){.version = LEDGER_VERSION};
	carry_over(&stored);
	if (fd_write_all(fd, &stored, sizeof(stored)) < 0)
		return MAP_FAILED;
	return mmap(NULL, sizeof(stored), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* The lock belongs to the open file, which the mapping keeps open. */
struct ledger *ledger_claim(int dir, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, LEDGER_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct ledger *ledger = MAP_FAILED;

	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
		ledger = renew_and_map(fd);
	if (ledger != MAP_FAILED)
		return ledger;
	if (errno == EAGAIN)
		error_set(err, EALREADY, "one is running already");
	else
		error_set_errno(err, "make " LEDGER_FILE);
	return NULL;
}

void ledger_unmap(struct ledger **ledger)
{
	if (*ledger)
		munmap(*ledger, sizeof(**ledger));
	*ledger = NULL;
}

void ledger_note_denial(struct ledger *ledger, const char *host)
{
	struct denied_host *entry = ledger->denied;

	for (size_t i = 0; i < LEDGER_HOSTS; i++) {
		if (strncmp(ledger->denied[i].host, host, sizeof(entry->host)) == 0) {
			ledger->denied[i].moment = clock_now();
			return;
		}
		if (ledger->denied[i].moment < entry->moment)
			entry = &ledger->denied[i];
	}
	(void)snprintf(entry->host, sizeof(entry->host), "%s", host);
	entry->moment = clock_now();
}

void ledger_note_opening(struct ledger *ledger)
{
	ledger->open_connections++;
}

void ledger_note_closing(struct ledger *ledger)
{
	ledger->last_used = clock_now();
	__atomic_sub_fetch(&ledger->open_connections, 1, __ATOMIC_RELEASE);
}

/* The proxy may be writing, so read until two readings agree. Returns as load(). */
static int load_settled(struct arena *arena, int fd, struct ledger *ledger)
{
	struct ledger *before = arena_new(arena, struct ledger);
	int loaded = load(fd, ledger);

	for (int i = 1; loaded > 0 && i < MOST_READINGS; i++) {
		*before = *ledger;
		loaded = load(fd, ledger);
		if (memcmp(before, ledger, sizeof(*ledger)) == 0)
			break;
	}
	return loaded;
}

static int by_moment(const void *a, const void *b)
{
	const uint64_t first = ((const struct denied_host *)a)->moment;
	const uint64_t second = ((const struct denied_host *)b)->moment;

	return (first > second) - (first < second);
}

/* The proxy reads hostile bytes, so what it wrote is taken only where it is a host. */
static void gather_denied(struct arena *arena, struct ledger *ledger, uint64_t since,
			  struct strings *hosts)
{
	qsort(ledger->denied, LEDGER_HOSTS, sizeof(ledger->denied[0]), by_moment);
	for (struct denied_host *entry = ledger->denied; entry < ledger->denied + LEDGER_HOSTS;
	     entry++) {
		struct host_rule parsed;

		entry->host[sizeof(entry->host) - 1] = '\0';
		if (entry->moment && entry->moment >= since &&
		    host_parse_target(arena, entry->host, 1, &parsed))
			strings_add(arena, hosts, arena_strdup(arena, entry->host));
	}
}

int ledger_read(struct arena *arena, int dir, uint64_t since, struct proxy_report *report,
		struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_CLOSE int fd = openat(dir, LEDGER_FILE, O_RDONLY | O_CLOEXEC);
	struct flock lock = {.l_type = F_RDLCK};
	struct ledger *ledger;
	int loaded;

	if (fd < 0 && errno == ENOENT) {
		*report = (struct proxy_report){0};
		return 0;
	}
	ledger = arena_new(&scratch, struct ledger);
	loaded = fd < 0 ? -1 : load_settled(&scratch, fd, ledger);
	if (loaded < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0)
		return fail_errno(err, "read " LEDGER_FILE);
	if (ledger->version > LEDGER_VERSION)
		return fail_code(err, EBADMSG, LEDGER_FILE " is from a later release of redoubt");
	*report = (struct proxy_report){.running = lock.l_type != F_UNLCK};
	if (!loaded) /* its maker is at work, or was killed */
		return 0;
	report->in_use = report->running && ledger->open_connections;
	report->last_used = MIN(ledger->last_used, clock_now());
	gather_denied(arena, ledger, since, &report->denied_hosts);
	return 0;
}
