#include "serve/api/status_api.h"

#include "serve/api/replies.h"
#include "serve/common/request_limits.h"
#include "serve/core/readings.h"
#include "serve/http/responses.h"

void status_api_languages(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	(void)call;
	json_open_object(&out, NULL);
	json_open_array(&out, "languages");
	FOR_EACH(language, api->queue->languages) {
		if (!language->name)
			continue;
		json_open_object(&out, NULL);
		json_put_string(&out, "name", language->name);
		json_put_string(&out, "file", language->file);
		json_encode(&out, "command", &json_strings, &language->command);
		json_put_string(&out, "policy", language->policy.name);
		json_encode(&out, "limits", &limits_type, &language->limits);
		if (language->compiler.command.count)
			json_encode(&out, "compile", &compiler_type, &language->compiler);
		json_close_object(&out);
	}
	json_close_array(&out);
	json_close_object(&out);
	reply_json(exchange, 200, &out);
}

void status_api_health(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	enum health health = queue_health(api->queue);

	(void)call;
	reply_member(exchange, health == HEALTH_OK ? 200 : 503, "status", health_name(health));
}

void status_api_metrics(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct text out = {.arena = &arena};
	struct queue *queue = api->queue;
	size_t *ready = arena_array(&arena, queue->languages->count, sizeof(*ready));
	const struct gauges gauges = {
		.queued = job_store_count_queued(queue->store, NULL),
		.queue_capacity = queue->config->queue,
		.running = pool_count_busy(&queue->pool),
		.workers = queue->config->workers,
		.pool_size = queue->config->pool,
		.store_bytes = retention_used_bytes(&queue->retention),
		.store_capacity = retention_cap(&queue->retention),
		.connections = http_count_connections(api->http),
		.health = queue_health(queue),
		.languages = queue->languages,
		.ready = ready,
	};

	(void)call;
	for (size_t i = 0; i < queue->languages->count; i++)
		ready[i] = pool_count_ready(&queue->pool, i);
	metrics_write(&out, &queue->metrics, &gauges);
	readings_write(&out, api->core);
	exchange_answer(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", &out);
}
