#include "serve/queue/pool.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"

/* A sandbox that a job took is replaced when the job ends, or after this long. */
#define REFILL_DELAY (20 * NS_PER_MS)
#define FAILURE_PAUSE NS_PER_SECOND

/* Few enough that neither the requests nor the answers can fill the socket. */
#define MOST_ASKED 32

static const struct slot empty = {.channel = -1, .order_file = -1};

void pool_init(struct arena *arena, struct pool *pool, const struct service_config *config,
	       const struct languages *languages, int master)
{
	*pool = (struct pool){.config = config, .languages = languages, .master = master};
	pool->of_language = arena_array(arena, languages->count, sizeof(*pool->of_language));
	while (pool->count < protocol_slot_count(config, languages))
		*list_add(arena, pool) = empty;
}

static bool is_spare(const struct slot *slot, size_t language)
{
	return slot->state >= SLOT_WANTED && slot->state <= SLOT_READY && !slot->cold &&
	       !slot->job.number && slot->language == language;
}

static void clear(struct slot *slot)
{
	fd_close(&slot->channel);
	fd_close(&slot->order_file);
	*slot = empty;
}

static struct slot *want(struct pool *pool, size_t language, bool cold)
{
	FOR_EACH(slot, pool) {
		if (slot->state != SLOT_FREE)
			continue;
		slot->state = SLOT_WANTED;
		slot->language = language;
		slot->cold = cold;
		return slot;
	}
	return NULL;
}

struct slot *pool_assign(struct pool *pool, size_t language, const struct stored_job *job)
{
	struct slot *best = NULL;

	FOR_EACH(slot, pool)
		if (!job->cold && is_spare(slot, language) && (!best || slot->state > best->state))
			best = slot;
	if (!best)
		best = want(pool, language, job->cold);
	if (!best)
		return NULL;
	best->job = *job;
	pool->refill_at = MIN(pool->refill_at, deadline_after(REFILL_DELAY));
	return best;
}

struct slot *pool_find(struct pool *pool, int64_t job)
{
	FOR_EACH(slot, pool)
		if (slot->job.number == job)
			return slot;
	return NULL;
}

int pool_start(struct slot *slot, const struct text *order)
{
	const struct memo run = {MEMO_RUN, .order_size = (uint32_t)order->length};

	if (fd_write_all(slot->order_file, order->data, order->length) < 0 ||
	    memo_send(slot->channel, run, NULL, 0, -1) < 0)
		return -1;
	fd_close(&slot->order_file);
	slot->state = SLOT_RUNNING;
	slot->killed_as = JOB_INTERRUPTED;
	return 0;
}

void pool_kill(struct slot *slot, enum job_status as)
{
	slot->killed_as = as;
	shutdown(slot->channel, SHUT_WR);
}

/* The first language is for commands, which no warm sandbox can run. */
static size_t spares_wanted(const struct pool *pool, size_t language)
{
	if (pool->of_language[language].fault)
		return 1;
	return language ? pool->config->pool : 0;
}

static size_t count_spares(const struct pool *pool, size_t language)
{
	size_t count = 0;

	FOR_EACH(slot, pool)
		count += is_spare(slot, language);
	return count;
}

/* The master's answer names the slot, so one that was asked for stays till then. */
static void let_go(struct slot *slot)
{
	if (slot->state == SLOT_ASKED)
		slot->cold = true;
	else
		slot->state = SLOT_DONE;
}

void pool_release(struct pool *pool, struct slot *slot)
{
	slot->job = empty.job;
	slot->stalled_since = 0;
	if (!is_spare(slot, slot->language) ||
	    count_spares(pool, slot->language) > spares_wanted(pool, slot->language))
		let_go(slot);
	pool->refill_at = 0;
}

bool pool_fault(struct pool *pool, size_t language, enum fault fault, const char *cause)
{
	struct language_pool *known = &pool->of_language[language];
	bool news = known->fault != fault;

	known->fault = fault;
	known->paused_to = deadline_after(FAILURE_PAUSE);
	error_set(&known->cause, EIO, "%s", cause);
	FOR_EACH(slot, pool)
		if (is_spare(slot, language))
			let_go(slot);
	pool->refill_at = 0;
	return news;
}

bool pool_ready(struct pool *pool, struct slot *slot, int order_file)
{
	struct language_pool *known = &pool->of_language[slot->language];
	/* A cold worker has not built its sandbox yet, so it proves nothing. */
	bool mended = known->fault && !slot->cold;

	slot->order_file = order_file;
	slot->state = SLOT_READY;
	if (mended) {
		*known = (struct language_pool){0};
		if (!slot->job.number)
			pool_release(pool, slot);
		pool->refill_at = 0;
	}
	return mended;
}

struct slot *pool_adopt(struct pool *pool, struct delivery *delivery)
{
	struct slot *slot = &pool->items[delivery->memo.slot];

	slot->channel = fd_take(&delivery->fd);
	slot->state = slot->cold && !slot->job.number ? SLOT_DONE : SLOT_BUILDING;
	return slot->channel < 0 || fd_set_nonblocking(slot->channel) < 0 ? slot : NULL;
}

static void refill_language(struct pool *pool, size_t language)
{
	uint64_t paused_to = pool->of_language[language].paused_to;
	size_t spares = count_spares(pool, language);

	if (paused_to > clock_now()) {
		pool->refill_at = MIN(pool->refill_at, paused_to);
		return;
	}
	while (spares < spares_wanted(pool, language) && want(pool, language, false))
		spares++;
}

/* Those with a job go first. */
static void ask_master(struct pool *pool, bool with_job)
{
	size_t asked = 0;

	FOR_EACH(slot, pool)
		asked += slot->state == SLOT_ASKED;
	FOR_EACH(slot, pool) {
		const struct memo request = {MEMO_PREPARE, .slot = (uint32_t)(slot - pool->items),
					     .language = (uint32_t)slot->language,
					     .cold = slot->cold};

		if (slot->state != SLOT_WANTED || with_job != (slot->job.number != 0))
			continue;
		if (asked++ >= MOST_ASKED || memo_send(pool->master, request, NULL, 0, -1) < 0)
			return;
		slot->state = SLOT_ASKED;
	}
}

void pool_tend(struct pool *pool, bool refill)
{
	FOR_EACH(slot, pool)
		if (slot->state == SLOT_DONE)
			clear(slot);
	if (pool->refill_at <= clock_now()) {
		pool->refill_at = NO_DEADLINE;
		for (size_t language = 0; language < pool->languages->count; language++)
			if (refill || pool->of_language[language].fault)
				refill_language(pool, language);
	}
	ask_master(pool, true);
	ask_master(pool, false);
}

size_t pool_count_busy(const struct pool *pool)
{
	size_t count = 0;

	FOR_EACH(slot, pool)
		count += slot->job.number != 0;
	return count;
}

size_t pool_count_ready(const struct pool *pool, size_t language)
{
	size_t count = 0;

	FOR_EACH(slot, pool)
		count += is_spare(slot, language) && slot->state == SLOT_READY;
	return count;
}
