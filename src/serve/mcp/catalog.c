#include "serve/mcp/catalog.h"

#include <stdlib.h>

#include "base/embed.h"
#include "serve/mcp/jsonrpc.h"

EMBED_FILE(mcp_catalog, "src/serve/mcp/tools.json");

static const struct json *first_in(const struct json *container)
{
	return container ? container->children : NULL;
}

const struct json *catalog_load(struct arena *arena)
{
	struct json *catalog;
	struct error err;

	if (json_parse(arena, mcp_catalog, strlen(mcp_catalog), &catalog, &err) < 0)
		abort();
	return catalog;
}

const struct json *catalog_schema(const struct json *catalog, const char *tool)
{
	for (const struct json *each = first_in(json_member(catalog, "tools")); each;
	     each = each->next)
		if (text_equal(jsonrpc_string(each, "name"), tool))
			return json_member(each, "inputSchema");
	return NULL;
}

static int check_string(const struct json *schema, const struct json *value, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings choices = {0};

	if (value->kind != JSON_STRING)
		return fail_at(value, err, "expected a string");
	if (strlen(value->text) != value->length && !text_equal(value->key, "content"))
		return fail_at(value, err, "it holds a NUL");
	for (const struct json *choice = first_in(json_member(schema, "enum")); choice;
	     choice = choice->next)
		strings_add(&arena, &choices, choice->text);
	if (choices.count && !strings_contain(&choices, value->text))
		return fail_at(value, err, "expected %s", text_join(&arena, &choices, " or "));
	return 0;
}

/* Every number has both bounds. */
static int check_number(const struct json *schema, const struct json *value, struct error *err)
{
	const char *type = jsonrpc_string(schema, "type");
	const char *least = json_member(schema, "minimum")->text;
	const char *most = json_member(schema, "maximum")->text;
	const double number = value->kind == JSON_NUMBER ? strtod(value->text, NULL) : -1;

	if (number < strtod(least, NULL) || number > strtod(most, NULL) ||
	    (text_equal(type, "integer") && number > (double)(uint64_t)number))
		return fail_at(value, err, "expected a%s number from %s to %s",
			       text_equal(type, "integer") ? " whole" : "", least, most);
	return 0;
}

int catalog_check(const struct json *schema, const struct json *arguments, struct error *err)
{
	for (const struct json *name = first_in(json_member(schema, "required")); name;
	     name = name->next) {
		const struct json *value = json_member(arguments, name->text);

		if (!value || value->kind == JSON_NULL)
			return fail(err, "the argument \"%s\" is missing", name->text);
	}
	for (const struct json *value = first_in(arguments); value; value = value->next) {
		const struct json *property =
			json_member(json_member(schema, "properties"), value->key);
		const bool is_string = text_equal(jsonrpc_string(property, "type"), "string");

		if (!property)
			return fail(err, "this tool has no argument \"%.100s\"", value->key);
		if (value->kind != JSON_NULL &&
		    (is_string ? check_string : check_number)(property, value, err) < 0)
			return -1;
	}
	return 0;
}
