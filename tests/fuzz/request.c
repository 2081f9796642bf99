/*
 * The two parsers that a job passes: the front's, of a request, and a worker's, of an order.
 * Whatever the front accepts, a worker must accept too, and read as the same job.
 */
#include <stdlib.h>

#include "base/number.h"
#include "serve/queue/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct language offered[] = {
	{.limits = {.wall_ms = 10000, .output_bytes = 16 * MIB}},
	{.name = "sh",
	 .file = "main.sh",
	 .limits = {.wall_ms = 10000, .memory_bytes = 256 * MIB, .scratch_bytes = 4 * KIB}},
	{.name = "c", .file = "main.c", .compiler = {{(const char *[]){"cc"}, 1}, {30000}}},
};

static void hand_over(struct arena *arena, struct request *request, size_t body_size)
{
	struct text sent;
	struct text again;
	struct order order;
	struct error err;

	request->order.id = "id";
	request->order.client = "client";
	sent = order_encode(arena, &request->order);
	if (sent.length > order_max_size(body_size) ||
	    order_decode(arena, sent.data, sent.length, &order, &err) < 0 ||
	    order_check(&order, request->language, &err) < 0)
		abort();
	again = order_encode(arena, &order);
	if (again.length != sent.length || memcmp(again.data, sent.data, sent.length) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct languages languages = {offered, ARRAY_SIZE(offered)};
	AUTO_FREE struct arena arena = {0};
	struct request request;
	struct order order;
	struct error err;

	if (request_parse(&arena, &languages, (const char *)data, size, &request, &err) == 0)
		hand_over(&arena, &request, size);
	if (order_decode(&arena, (const char *)data, size, &order, &err) == 0)
		order_check(&order, &offered[1], &err);
	return 0;
}
