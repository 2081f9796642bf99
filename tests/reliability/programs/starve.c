/*
 * For LD_PRELOAD: allocation number $STARVE_AT fails. Forked children share the count, and a copy
 * that the program makes of itself by exec goes on with it, because it lives in the file
 * $STARVE_COUNT, as eight bytes.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

static int64_t *count;
static int64_t target;

__attribute__((constructor)) static void begin(void)
{
	const char *path = getenv("STARVE_COUNT");
	const char *at = getenv("STARVE_AT");
	int fd = path && at ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (fd < 0 || ftruncate(fd, sizeof(*count)) < 0)
		abort();
	target = strtoll(at, NULL, 10);
	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (count == MAP_FAILED)
		abort();
	close(fd);
}

static bool starves(void)
{
	if (!count || __atomic_add_fetch(count, 1, __ATOMIC_RELAXED) != target)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return starves() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return starves() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return starves() ? NULL : __libc_realloc(ptr, size);
}
