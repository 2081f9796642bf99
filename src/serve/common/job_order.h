/*
 * A job as the front hands it to a worker. This is the only input of any size that the root side
 * takes from the front, so its form is as plain as can be: fields of a tag, a length and bytes.
 */
#pragma once

#include "serve/common/languages.h"

#define ORDER_MAX_ARGS 1024
#define ORDER_MAX_FILES 256
#define ORDER_MAX_VARIABLES 256
#define ORDER_LABEL_MAX 64
#define ORDER_LABEL_RULE "1 to 64 letters, digits and \"._-@\""

/* Any bytes, and a NUL after them. `data` is NULL for none at all. */
struct bytes {
	const char *data;
	size_t size;
};

/* Read from a string, which may hold NUL. */
extern const struct json_type bytes_type;

struct order_file {
	const char *name;
	struct bytes content;
	bool executable;
};

struct order_files {
	LIST_OF(struct order_file);
};

struct order {
	const char *id, *client;
	struct bytes code;
	struct strings command; /* empty for the language's own, and its compiler */
	struct strings args;	/* follow the command */
	struct strings env;	/* NAME=VALUE, for the program and not for the compiler */
	struct bytes input;
	struct order_files files;
	struct strings returned; /* names of files to send back */
	struct job_limits limits, compile_limits;
};

/* struct strings of NAME=VALUE, read from an object. */
extern const struct json_type environment_type;

struct text order_encode(struct arena *arena, const struct order *order);

/* The most that a request of `body_size` bytes can take as an order. */
size_t order_max_size(size_t body_size);

/* The order points into `data`. */
int order_decode(struct arena *arena, const char *data, size_t size, struct order *order,
		 struct error *err);

/* All the rules of a job. The front checks them for the client, and a worker for the host. */
int order_check(const struct order *order, const struct language *language, struct error *err);

bool order_compiles(const struct order *order, const struct language *language);

/* Whether it asks for what a sandbox must know when it is built, so that no warm one will do. */
bool order_is_cold(const struct order *order);

/* For the names of clients, jobs and languages, which go into logs and metrics. */
bool order_label_is_valid(const char *label);
