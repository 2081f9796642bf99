#include "serve/api/clients.h"

#include <strings.h>

#include "serve/common/job_order.h"
#include "serve/common/secrets.h"

/* A right token is never slowed, so only its length stops guessing: in hex, these are 64 bits. */
#define SHORTEST_TOKEN 16
#define BLANKS " \t"

static struct client *find_token(const struct clients *clients, const char *token)
{
	uint8_t digest[SHA256_BYTES];
	struct client *found = NULL;

	sha256(token, strlen(token), digest);
	FOR_EACH(client, clients) {
		volatile uint8_t difference = 0;

		for (size_t i = 0; i < sizeof(digest); i++)
			difference |= digest[i] ^ client->digest[i];
		found = difference ? found : client;
	}
	return found;
}

static int add_line(struct arena *arena, const char *line, struct clients *clients,
		    struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct strings words = text_split(&scratch, line, BLANKS);
	struct client *client;
	const char *name = NULL;

	if (!words.count || words.items[0][0] == '#')
		return 0;
	if (words.count < 2 ||
	    (words.count > 2 && (words.items[1][0] == '#' || words.items[2][0] != '#')))
		return fail(err,
			    "expected \"name token\", and after that at most a comment with \"#\"");
	if (!order_label_is_valid(words.items[0]))
		return fail(err, "a name is " ORDER_LABEL_RULE);
	if (find_token(clients, words.items[1]))
		return fail(err, "an earlier line has the same token");
	if (strlen(words.items[1]) < SHORTEST_TOKEN)
		return fail(err,
			    "a token of fewer than %d characters can be guessed; make one with "
			    "\"openssl rand -hex 32\"",
			    SHORTEST_TOKEN);
	FOR_EACH(other, clients)
		if (text_equal(other->name, words.items[0]))
			name = other->name;
	clients->name_count += !name;
	client = list_add(arena, clients);
	client->name = name ?: arena_strdup(arena, words.items[0]);
	sha256(words.items[1], strlen(words.items[1]), client->digest);
	return 0;
}

/* A lone CR ends a line too, or a comment before it would swallow the next client. */
static const char *take_line(char **rest)
{
	char *end = strpbrk(*rest, "\r\n");
	bool has_both = end && text_after(end, "\r\n");
	const char *line = strsep(rest, "\r\n");

	if (has_both)
		++*rest;
	return line;
}

int clients_parse(struct arena *arena, const char *text, struct clients *clients, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	char *rest = arena_strdup(&scratch, text + utf8_bom_length(text, strlen(text)));
	struct clients read = {0};

	for (size_t number = 1; rest; number++)
		if (add_line(arena, take_line(&rest), &read, err) < 0)
			return fail_context(err, "line %zu", number);
	if (!read.count)
		return fail(err, "it has no line of \"name token\"");
	*clients = read;
	return 0;
}

int clients_load(struct arena *arena, const char *path, struct clients *clients, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct text text = {.arena = &scratch};

	if (!path) {
		*clients = (struct clients){.name_count = 1, .open = true};
		list_add(arena, clients)->name = "local";
		return 0;
	}
	if (secret_read(path, &text, err) < 0)
		return fail_context(err, "--tokens %s", path);
	if (strlen(text_string(&text)) != text.length)
		return fail(err, "--tokens %s: it has NUL bytes, as UTF-16 does; save it as UTF-8",
			    path);
	if (clients_parse(arena, text_string(&text), clients, err) < 0)
		return fail_context(err, "--tokens %s", path);
	return 0;
}

struct client *clients_of_token(const struct clients *clients, const char *token)
{
	return clients->open ? clients->items : token ? find_token(clients, token) : NULL;
}

struct client *clients_named(const struct clients *clients, const char *name)
{
	FOR_EACH(client, clients)
		if (text_equal(client->name, name))
			return client;
	return NULL;
}

struct client *clients_authenticate(const struct clients *clients, const char *header)
{
	AUTO_FREE struct arena scratch = {0};
	struct strings words = text_split(&scratch, header ?: "", BLANKS);

	if (clients->open)
		return clients->items;
	if (words.count != 2 || strcasecmp(words.items[0], "Bearer") != 0)
		return NULL;
	return find_token(clients, words.items[1]);
}
