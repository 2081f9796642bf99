/*
 * What all of E2B's routes share: who is calling, JSON in and out, and errors in E2B's form.
 * docs/e2b.md describes the protocol from outside.
 */
#pragma once

#include "serve/api/api.h"
#include "serve/core/core.h"
#include "serve/e2b/source.h"
#include "serve/http/dialogue.h"
#include "json/schema.h"

/* The ports that E2B's own daemons have in a sandbox. Here they only say what a request is for. */
#define E2B_ENVD_PORT 49983
#define E2B_INTERPRETER_PORT 49999

/* The code of the error for a part of the protocol that this service lacks. */
#define E2B_UNIMPLEMENTED ENOPROTOOPT

struct e2b_call {
	struct api *api;
	struct dialogue *dialogue;
	const char *client; /* its name, once it is admitted */
	struct tenancy
		*tenancy;      /* the workspace that it is about: held until e2b_dispatch() ends */
	const char *id;	       /* what stood for "{id}" in the path */
	struct bucket *bucket; /* its token's, for the control API */
	bool framed;	       /* its answer is a stream of Connect's */
};

/* Returns 0 once it has answered. An error is answered for it, if nothing was sent yet. */
typedef int e2b_step(struct e2b_call *call, struct error *err);

struct e2b_route {
	const char *method, *path; /* as for route_matches() */
	e2b_step *step;
};

/* One of E2B's interfaces. Its routes end with one that is all zeroes. */
struct e2b_interface {
	const struct e2b_route *routes;
	e2b_step *admit;
	void (*answer_error)(struct e2b_call *call, const struct error *err);
};

bool e2b_has_path(const struct e2b_interface *interface, const char *path);

/* Admits the request, and serves it by its route. */
void e2b_dispatch(const struct e2b_interface *interface, struct api *api,
		  struct dialogue *dialogue);

/* Which workspace and port a request is for, by E2b-Sandbox-Id and -Port, or by PORT-ID.DOMAIN. */
struct e2b_address {
	char id[PARCEL_ID_MAX + 1];
	uint16_t port;
};

/* Returns false where it names none. */
bool e2b_address_of(const struct http_exchange *exchange, struct e2b_address *address);

/* For the control API: by X-API-Key. Sets the client. */
e2b_step e2b_admit_client;

/*
 * For a call to a workspace: by its address, and X-Access-Token or E2B-Traffic-Access-Token. Sets
 * the client and the workspace, which it rouses.
 */
e2b_step e2b_admit_guest;

/*
 * What those two end with. `tenancy` is the one that the request has shown a right to, or NULL for
 * a wrong token. It holds it for the call.
 */
int e2b_admit_to(struct e2b_call *call, struct tenancy *tenancy, struct error *err);

/* A body of any size; see dialogue_read(). */
struct source e2b_body_source(struct e2b_call *call);

/* An empty body is {}. What is decoded lives in `arena`; see dialogue_read_body(). */
int e2b_read_body(struct e2b_call *call, struct text *body, struct error *err);
int e2b_read_json(struct e2b_call *call, struct arena *arena, const struct json_type *type,
		  void *out, struct error *err);

/* These two return 0. */
int e2b_answer_json(struct e2b_call *call, unsigned status, const struct json_writer *json);
int e2b_answer_empty(struct e2b_call *call);

/* Sends what has been written so far of a long answer, and empties the writer's text. */
int e2b_flush_json(struct e2b_call *call, struct json_writer *json, struct error *err);

/* The status for an error's code, and the name that Connect has for it. */
unsigned e2b_status(int code);
unsigned e2b_guest_status(int code);
const char *e2b_connect_code(int code);

/* {"code": STATUS, "message": ...}. A workspace that is unknown or paused is 502 for a guest. */
void e2b_put_error(struct json_writer *json, const char *key, unsigned status, const char *message);
void e2b_answer_client_error(struct e2b_call *call, const struct error *err);
void e2b_answer_guest_error(struct e2b_call *call, const struct error *err);

/* Milliseconds since 1970, in RFC 3339. */
void e2b_put_time(struct json_writer *json, const char *key, uint64_t ms);
