/* Who may use the service: the tokens file, and the check of a request's token. */
#pragma once

#include "base/sha256.h"
#include "serve/api/rates.h"

/* A name may have several tokens, so that one can be replaced without a gap. */
struct client {
	const char *name;	      /* one address for all of a name's tokens */
	uint8_t digest[SHA256_BYTES]; /* of the token */
	struct bucket bucket;

	/* Of the whole name, in the one that clients_named() gives. */
	size_t dialogues;
	size_t input_bytes; /* of streams, that commands have not taken yet */
};

struct clients {
	LIST_OF(struct client);
	size_t name_count;
	bool open; /* no token is asked for, and everyone is the client "local" */
};

/* Lines of "name token"; a comment begins with "#", on its own line or after the token. */
int clients_parse(struct arena *arena, const char *text, struct clients *clients,
		  struct error *err);

/* A NULL path leaves the service open. No error quotes a token. */
int clients_load(struct arena *arena, const char *path, struct clients *clients, struct error *err);

/* The client of a bare token, which may be NULL, in the same time as the next function. */
struct client *clients_of_token(const struct clients *clients, const char *token);

/* One of that name, or NULL once the tokens file has none. */
struct client *clients_named(const struct clients *clients, const char *name);

/*
 * The client of an Authorization header, which may be NULL; NULL when there is none. The time
 * taken does not depend on which token it is, or on how near it comes to one.
 */
struct client *clients_authenticate(const struct clients *clients, const char *header);
