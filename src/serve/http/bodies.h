/*
 * Request bodies, which are held in memory until they are whole. Large ones share a fixed amount
 * of it, of which one owner gets half. One that finds no room is left unread until its turn.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct http;
struct http_exchange;

/* In begin(), after exchange_claim(): keeps the body, which is otherwise thrown away. */
void exchange_keep_body(struct http_exchange *exchange);

/* In the first serve(), until it returns. NULL for one that is larger than --max-body. */
const char *exchange_body(const struct http_exchange *exchange, size_t *size);

/* For the server. Takes the next piece, or returns false: then it must wait for memory. */
bool body_take(struct http_exchange *exchange, const char *data, size_t size);
void body_drop(struct http_exchange *exchange);

/* Grants memory to the waiting exchange whose turn it is, and returns that; or NULL. */
struct http_exchange *body_next_turn(struct http *http);

/*
 * For a body that a dialogue has copied, and may keep for hours. Until body_drop() it counts
 * against its owner's share, but no longer against the memory that all share.
 */
void body_hand_over(struct http_exchange *exchange);
