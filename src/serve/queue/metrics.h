/* What the service counts, and Prometheus's text form of it. No client is named in it. */
#pragma once

#include "serve/queue/health.h"
#include "serve/store/job_store.h"

enum refusal {
	REFUSED_TOKEN,
	REFUSED_RATE,
	REFUSED_ADDRESS_RATE,
	REFUSED_INVALID,
	REFUSED_QUEUE_FULL,
	REFUSED_STORE,
	REFUSED_CONNECTIONS,
	REFUSED_DRAINING,
	REFUSAL_COUNT,
};

#define HISTOGRAM_BUCKETS 14

struct histogram {
	uint64_t counts[HISTOGRAM_BUCKETS];
	uint64_t sum_us;
};

void histogram_add(struct histogram *histogram, int64_t microseconds);

struct metrics {
	uint64_t accepted, abandoned;
	uint64_t refused[REFUSAL_COUNT];
	uint64_t ended[JOB_STATUS_COUNT];
	uint64_t verdicts[VERDICT_COUNT];
	uint64_t alerts;
	uint64_t warm_starts, cold_starts, sandbox_failures;
	uint64_t evictions, store_failures;
	struct histogram waits, latencies;
};

/* What is read off when the metrics are asked for. */
struct gauges {
	uint64_t queued, queue_capacity;
	uint64_t running, workers;
	uint64_t pool_size;
	uint64_t store_bytes, store_capacity;
	uint64_t connections;
	enum health health;
	const struct languages *languages;
	const size_t *ready; /* for each language */
};

/* A counter if its name ends in "_total", and else a gauge. */
struct metric_row {
	const char *name;
	uint64_t value;
	const char *help;
};

void metrics_put_rows(struct text *out, const struct metric_row *rows, size_t count);

void metrics_write(struct text *out, const struct metrics *metrics, const struct gauges *gauges);
