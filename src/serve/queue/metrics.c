#include "serve/queue/metrics.h"

#include <inttypes.h>
#include <sys/param.h>

#define PREFIX "redoubt_"

static const int64_t bounds_us[HISTOGRAM_BUCKETS] = {
	1000,	2500,	 5000,	  10000,   25000,    50000,    100000,
	250000, 1000000, 2500000, 5000000, 15000000, 60000000, INT64_MAX,
};

static const char *const refusal_names[REFUSAL_COUNT] = {
	[REFUSED_TOKEN] = "token",
	[REFUSED_RATE] = "rate",
	[REFUSED_ADDRESS_RATE] = "ip_rate",
	[REFUSED_INVALID] = "invalid",
	[REFUSED_QUEUE_FULL] = "queue_full",
	[REFUSED_STORE] = "store",
	[REFUSED_CONNECTIONS] = "connections",
	[REFUSED_DRAINING] = "draining",
};

void histogram_add(struct histogram *histogram, int64_t microseconds)
{
	size_t bucket = 0;

	while (microseconds > bounds_us[bucket])
		bucket++;
	histogram->counts[bucket]++;
	/* The time of day can step back. */
	histogram->sum_us += (uint64_t)MAX(microseconds, 0);
}

static void describe(struct text *out, const char *name, const char *type, const char *help)
{
	text_printf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
		    type);
}

static void put_labelled(struct text *out, const char *name, const char *label, const char *which,
			 uint64_t value)
{
	text_printf(out, PREFIX "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, which, value);
}

static void put_histogram(struct text *out, const char *name, const char *help,
			  const struct histogram *histogram)
{
	uint64_t total = 0;

	describe(out, name, "histogram", help);
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		total += histogram->counts[i];
		put_labelled(out, arena_printf(out->arena, "%s_bucket", name), "le",
			     bounds_us[i] == INT64_MAX
				     ? "+Inf"
				     : arena_printf(out->arena, "%g", (double)bounds_us[i] / 1e6),
			     total);
	}
	text_printf(out, PREFIX "%s_sum %.6f\n" PREFIX "%s_count %" PRIu64 "\n", name,
		    (double)histogram->sum_us / 1e6, name, total);
}

void metrics_put_rows(struct text *out, const struct metric_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		describe(out, rows[i].name,
			 text_ends_with(rows[i].name, "_total") ? "counter" : "gauge",
			 rows[i].help);
		text_printf(out, PREFIX "%s %" PRIu64 "\n", rows[i].name, rows[i].value);
	}
}

static void put_plain(struct text *out, const struct metrics *metrics, const struct gauges *gauges)
{
	const struct metric_row rows[] = {
		{"queue_depth", gauges->queued, "Jobs that wait for a worker."},
		{"queue_capacity", gauges->queue_capacity, "The most jobs that may wait."},
		{"jobs_running", gauges->running, "Jobs that have a worker."},
		{"workers", gauges->workers, "The most jobs that run at once."},
		{"pool_size", gauges->pool_size, "Warm sandboxes wanted for each language."},
		{"store_bytes", gauges->store_bytes, "What the store holds."},
		{"store_capacity_bytes", gauges->store_capacity, "The store's cap."},
		{"connections", gauges->connections, "Open connections."},
		{"jobs_accepted_total", metrics->accepted, "Jobs that were queued."},
		{"waits_abandoned_total", metrics->abandoned,
		 "Clients that left while they waited."},
		{"alerts_total", metrics->alerts, "Jobs that reached a threshold of their policy."},
		{"warm_starts_total", metrics->warm_starts, "Jobs that found a sandbox ready."},
		{"cold_starts_total", metrics->cold_starts, "Jobs that waited for a sandbox."},
		{"sandbox_failures_total", metrics->sandbox_failures, "Sandboxes that failed."},
		{"results_evicted_total", metrics->evictions, "Results removed early, for room."},
		{"store_failures_total", metrics->store_failures, "Commits that failed."},
	};

	metrics_put_rows(out, rows, ARRAY_SIZE(rows));
}

void metrics_write(struct text *out, const struct metrics *metrics, const struct gauges *gauges)
{
	put_plain(out, metrics, gauges);
	describe(out, "health", "gauge", "1 for the status that /healthz gives.");
	for (enum health health = 0; health < HEALTH_COUNT; health++)
		put_labelled(out, "health", "status", health_name(health),
			     health == gauges->health);
	describe(out, "pool_ready", "gauge", "Warm sandboxes that wait for a job.");
	for (size_t i = 1; i < gauges->languages->count; i++)
		put_labelled(out, "pool_ready", "language", gauges->languages->items[i].name,
			     gauges->ready[i]);
	describe(out, "jobs_total", "counter", "Jobs that have ended.");
	for (enum job_status status = JOB_FINISHED; status < JOB_STATUS_COUNT; status++)
		put_labelled(out, "jobs_total", "status", job_status_name(status),
			     metrics->ended[status]);
	describe(out, "verdicts_total", "counter", "How the finished jobs ended.");
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		put_labelled(out, "verdicts_total", "verdict", verdict_name(verdict),
			     metrics->verdicts[verdict]);
	describe(out, "requests_refused_total", "counter", "Requests that were turned away.");
	for (enum refusal refusal = 0; refusal < REFUSAL_COUNT; refusal++)
		put_labelled(out, "requests_refused_total", "reason", refusal_names[refusal],
			     metrics->refused[refusal]);
	put_histogram(out, "job_wait_seconds", "From submission to start.", &metrics->waits);
	put_histogram(out, "job_latency_seconds", "From submission to result.",
		      &metrics->latencies);
}
