#include "serve/api/jobs_api.h"

#include <strings.h>

#include "base/clock.h"
#include "serve/api/replies.h"
#include "serve/http/bodies.h"
#include "serve/http/responses.h"

/* Reads the job as it is now, or answers. Another client's job is none. */
static bool find_job(struct api *api, struct http_exchange *exchange, struct api_call *call,
		     const char *id)
{
	int found = job_store_find(api->queue->store, id, &call->job);

	if (found > 0 && text_equal(call->job.client, call->client->name))
		return true;
	if (found < 0)
		reply_refusal(api, exchange, REFUSED_STORE, 0);
	else if (retention_was_evicted(&api->queue->retention, id, call->client->name))
		reply_member(exchange, 410, "error",
			     "the job's result was evicted, since the store was full");
	else
		reply_member(exchange, 404, "error", "no such job");
	return false;
}

/* The same for a call that was parked. If the store has failed, what it awaited was undone. */
static bool find_job_again(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	const struct stored_job known = call->job;

	if (!api->queue->broken)
		return find_job(api, exchange, call, known.id);
	reply_refusal(api, exchange, REFUSED_STORE, 0);
	return false;
}

static void park(struct http_exchange *exchange, struct api_call *call, int64_t key,
		 call_step *next)
{
	call->step = next;
	exchange_park(exchange, key);
}

static int produce_job(void *state, struct text *out)
{
	return render_next(&((struct api_call *)state)->rendering, out);
}

static void answer_job(struct api *api, struct http_exchange *exchange, struct api_call *call,
		       unsigned status)
{
	AUTO_FREE struct arena arena = {0};

	if (call->job.status > JOB_RUNNING)
		retention_pin(&api->queue->retention, &call->pin, call->job.number);
	call->rendering = render_begin(api->queue->store, &call->job);
	if (!exchange_stream(exchange, status, JSON_TYPE, produce_job))
		reply_refusal(api, exchange, REFUSED_STORE, 0);
	else if (call->submitted)
		exchange_add_header(exchange, "Location",
				    arena_printf(&arena, "%s" JOBS_PATH "/%s",
						 api->queue->config->url, call->job.id));
}

static void answer_accepted(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (find_job_again(api, exchange, call))
		answer_job(api, exchange, call, 202);
}

/* A queued job that the service will not get to is promised instead, and runs after a restart. */
static void answer_when_ended(struct api *api, struct http_exchange *exchange,
			      struct api_call *call)
{
	if (!find_job_again(api, exchange, call))
		return;
	if (call->job.status > JOB_RUNNING) {
		answer_job(api, exchange, call, 200);
	} else if (call->job.status == JOB_QUEUED && api->queue->phase == QUEUE_STOPPED) {
		job_store_promise(api->queue->store, &call->job);
		park(exchange, call, API_AWAITS_COMMIT, answer_accepted);
	} else {
		park(exchange, call, call->job.number, answer_when_ended);
	}
}

static void answer_removed(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (api->queue->broken)
		reply_refusal(api, exchange, REFUSED_STORE, 0);
	else if (api->queue->removing)
		park(exchange, call, API_AWAITS_COMMIT, answer_removed);
	else
		exchange_answer(exchange, 204, NULL, &(struct text){0});
}

static void refuse_encoding(struct api *api, struct http_exchange *exchange, const char *encoding)
{
	AUTO_FREE struct arena arena = {0};

	reply_invalid(
		api, exchange, 415,
		arena_printf(
			&arena,
			"the body is encoded with %.40s; send plain JSON, without Content-Encoding",
			encoding));
	exchange_add_header(exchange, "Accept-Encoding", "identity");
}

void jobs_api_expect_post(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	const char *encoding = exchange_header(exchange, "Content-Encoding") ?: "";
	uint64_t wait_ns =
		bucket_take(&call->client->bucket, &api->queue->config->rate, clock_now());

	if (wait_ns)
		reply_refusal(api, exchange, REFUSED_RATE, wait_ns);
	else if (*encoding && strcasecmp(encoding, "identity") != 0 &&
		 strcasecmp(encoding, "utf-8") != 0)
		refuse_encoding(api, exchange, encoding);
	else
		exchange_keep_body(exchange);
}

static void submit(struct api *api, struct http_exchange *exchange, struct api_call *call,
		   struct bytes body)
{
	AUTO_FREE struct arena arena = {0};
	struct request request;
	struct error err;

	if (request_parse(&arena, api->queue->languages, body.data, body.size, &request, &err) <
	    0) {
		reply_invalid(api, exchange, 400, err.text);
		return;
	}
	queue_submit(api->queue, call->client->name, &request, body, !call->waits, &call->job);
	call->submitted = true;
	if (call->waits)
		park(exchange, call, call->job.number, answer_when_ended);
	else
		park(exchange, call, API_AWAITS_COMMIT, answer_accepted);
}

void jobs_api_post(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct queue *queue = api->queue;
	enum refusal refusal;
	struct bytes body;

	body.data = exchange_body(exchange, &body.size);
	if (!body.data)
		reply_invalid(api, exchange, 413,
			      arena_printf(&arena, "the body is larger than the limit of %s",
					   format_size(&arena, queue->config->max_body)));
	else if (body.size > retention_largest_request(&queue->retention))
		reply_invalid(api, exchange, 413, "the body is larger than the store can hold");
	else if (!queue_admits(queue, call->client->name, body.size, &refusal))
		reply_refusal(api, exchange, refusal, 0);
	else
		submit(api, exchange, call, body);
}

void jobs_api_get(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (!find_job(api, exchange, call, call->id))
		return;
	if (call->waits && call->job.status <= JOB_RUNNING)
		answer_when_ended(api, exchange, call);
	else
		answer_job(api, exchange, call, 200);
}

static void cancel(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	queue_cancel(api->queue, &call->job);
	park(exchange, call, API_AWAITS_COMMIT, answer_when_ended);
}

void jobs_api_cancel(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (!find_job(api, exchange, call, call->id))
		return;
	if (call->job.status > JOB_RUNNING)
		answer_job(api, exchange, call, 200);
	else
		cancel(api, exchange, call);
}

void jobs_api_delete(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (!find_job(api, exchange, call, call->id))
		return;
	if (call->job.status > JOB_RUNNING) {
		queue_remove(api->queue, &call->job);
		park(exchange, call, API_AWAITS_COMMIT, answer_removed);
	} else {
		cancel(api, exchange, call);
	}
}

/* Nobody can ever learn the id of a job whose POST was abandoned, so it gives up its place. */
void jobs_api_end(struct api *api, struct api_call *call, bool abandoned)
{
	struct stored_job job;

	retention_unpin(&call->pin);
	api->queue->metrics.abandoned += abandoned;
	if (abandoned && call->submitted &&
	    job_store_find(api->queue->store, call->job.id, &job) > 0 && job.status == JOB_QUEUED &&
	    !job.promised)
		queue_cancel(api->queue, &job);
}
