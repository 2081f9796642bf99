/* What a client's request must pass: its address's rate, its token, and its client's share. */
#pragma once

#include "serve/api/api.h"
#include "serve/http/dialogue.h"

/* The codes of its errors, which stand for 401, 429 and 503. */
#define ADMISSION_TOKEN EKEYREJECTED
#define ADMISSION_RATE ETOOMANYREFS
#define ADMISSION_BUSY ENOBUFS

/* For a route below /v1/. Returns the request's client, or NULL once it has been refused. */
struct client *admission_check(struct api *api, struct http_exchange *exchange);

/* Whom a request's token stands for. Each protocol has its own place for the token. */
struct caller {
	struct client *client; /* NULL for nobody */
	bool has_token;
};

/* For a dialogue, before its first wait. The caller answers the error; it may have a header. */
int admission_admit(struct api *api, struct dialogue *dialogue, struct caller caller,
		    struct error *err);

/* Once its handler has returned, admitted or not. */
void admission_leave(struct dialogue *dialogue);

/* Counts a refusal for any other reason, and makes it such an error. */
int admission_refuse(struct api *api, struct dialogue *dialogue, enum refusal why, uint64_t wait_ns,
		     struct error *err);
