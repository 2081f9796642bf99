#include "test.h"

#include <glob.h>
#include <strings.h>

#include "base/file.h"
#include "spec/spec.h"

/* `members` are JSON with single quotes. */
static int settle(struct arena *arena, const char *members, struct spec *spec, struct error *err)
{
	char *text = arena_printf(arena, "{'ociVersion':'1.0.2','root':{'path':'r'},%s}", members);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	*spec = (struct spec){0};
	if (json_decode_text(arena, text, strlen(text), &spec_type, spec, err) < 0)
		return -1;
	return spec_settle(arena, "/bundle", spec, err);
}

#define PROCESS(members) "'process':{'args':['a'],'cwd':'/'," members "}"
#define MOUNT(members) "'mounts':[{'destination':'/a'," members "}]"
#define LINUX(members) "'linux':{" members "}"

TEST(refusals_begin_with_the_path)
{
	static const struct pair rows[] = {
		{"'process':{'args':[],'cwd':'/'}", "process.args: "},
		{"'process':{'args':['a'],'cwd':'a'}", "process.cwd: "},
		{PROCESS("'user':{'uid':'1000'}"), "process.user.uid: expected a number"},
		{PROCESS("'user':{'uid':4294967295}"), "process.user.uid: "},
		{PROCESS("'user':{'umask':512}"), "process.user.umask: "},
		{PROCESS("'execCPUAffinity':{'final':'3-1'}"), "process.execCPUAffinity: "},
		{PROCESS("'scheduler':{'policy':'SCHED_OTHER','priority':1}"), "process.scheduler"},
		{"'hostname':'h'", "hostname: "},
		{"'hooks':{'poststop':[{'path':'a'}]}", "hooks.poststop[0].path: "},
		{MOUNT("'type':'bind'"), "mounts[0].source: "},
		{MOUNT("'source':'a'"), "mounts[0].type: "},
		{MOUNT("'type':'proc','options':['idmap']"), "mounts[0].options: "},
		{MOUNT("'type':'proc','options':['tmpcopyup']"), "mounts[0].options: "},
		{LINUX("'namespaces':[{'type':'pid'},{'type':'pid'}]"), "linux.namespaces[1]: "},
		{LINUX("'namespaces':[{'type':'pid','path':'a'}]"), "linux.namespaces[0].path: "},
		{LINUX("'namespaces':[{'type':'net'}]"), "linux.namespaces[0].type: "},
		{LINUX("'namespaces':[{'type':'user'}]"), "linux.uidMappings: "},
		{LINUX("'maskedPaths':['/a']"), "linux.namespaces: "},
		{LINUX("'sysctl':{'kernel.panic':'1'}"), "linux.sysctl: "},
		{LINUX("'sysctl':{'net.ipv4.ip_forward':'1'}"), "linux.sysctl: "},
		{LINUX("'timeOffsets':{'boottime':{'secs':1}}"), "linux.timeOffsets: "},
		{LINUX("'netDevices':{'eth0':{}}"), "linux.netDevices: "},
		{LINUX("'memoryPolicy':{'mode':'MPOL_BIND'}"), "linux.memoryPolicy: "},
	};
	struct spec spec;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_fails_with(settle(arena, rows[i].key, &spec, err), rows[i].value);
		assert_non_null(text_after(err->text, rows[i].value));
	}
}

TEST(paths_are_made_absolute)
{
	struct spec spec;

	assert_succeeds(settle(arena,
			       "'mounts':[{'destination':'../a//b/','type':'bind','source':'s'}]",
			       &spec, err));
	assert_string_equal(spec.root.path, "/bundle/r");
	assert_string_equal(spec.mounts.items[0].source, "/bundle/s");
	assert_string_equal(spec.mounts.items[0].destination, "/a/b");
}

static bool is_zero(const struct json *value)
{
	if (value->kind == JSON_OBJECT) {
		for (const struct json *member = value->children; member; member = member->next)
			if (!is_zero(member))
				return false;
		return true;
	}
	if (value->kind == JSON_ARRAY || value->kind == JSON_STRING)
		return !value->length;
	return strchr("0fn", value->text[0]);
}

/* Only zeroes may be left out of what is written. */
static void assert_kept(const struct json *sent, const struct json *kept)
{
	const struct json *item = kept->children;

	assert_int_equal(sent->kind, kept->kind);
	if (sent->text)
		assert_string_equal(sent->text, kept->text);
	if (sent->kind == JSON_ARRAY)
		assert_int_equal(sent->length, kept->length);
	for (const struct json *child = sent->children; child; child = child->next) {
		if (child->key)
			for (item = kept->children; item && strcasecmp(item->key, child->key) != 0;)
				item = item->next;
		if (!item && !is_zero(child))
			assert_string_equal(child->key, "(a key that was kept)");
		if (item && child->kind != JSON_NULL)
			assert_kept(child, item);
		item = item ? item->next : NULL;
	}
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

/* Gives about one value in `rarity` another of its kind. */
static void mutate(struct json *value, uint64_t rarity, uint64_t *random)
{
	static const char *const numbers[] = {"0", "1", "-1", "65536", "9223372036854775807"};
	static const char *const strings[] = {"x", "/é \"\\", "\x1b\n", "\xe2\x80\xa8"};

	for (struct json *child = value->children; child; child = child->next)
		mutate(child, rarity, random);
	if (!value->text || next_random(random) % rarity)
		return;
	if (value->kind == JSON_NUMBER)
		value->text = numbers[next_random(random) % ARRAY_SIZE(numbers)];
	else if (value->kind == JSON_STRING)
		value->text = strings[next_random(random) % ARRAY_SIZE(strings)];
	else if (value->kind == JSON_BOOL)
		value->text = value->text[0] == 't' ? "false" : "true";
	value->length = (uint32_t)strlen(value->text);
}

/* False where the mutations made the config invalid. Seed 0 makes none. */
static bool survives(const char *path, uint64_t seed, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct spec first = {0};
	struct spec second = {0};
	struct json *sent = NULL;
	struct json *kept = NULL;
	struct text written;

	assert_succeeds(json_parse_file(&arena, AT_FDCWD, path, &sent, err));
	if (seed)
		mutate(sent, 60, &seed);
	if (json_decode(&arena, sent, &spec_type, &first, err) < 0)
		return false;
	written = json_encode_text(&arena, &spec_type, &first, NULL);
	assert_succeeds(json_parse(&arena, written.data, written.length, &kept, err));
	assert_kept(sent, kept);
	assert_succeeds(json_decode(&arena, kept, &spec_type, &second, err));
	assert_string_equal(json_encode_text(&arena, &spec_type, &second, NULL).data, written.data);
	return true;
}

TEST(a_spec_survives_a_round_trip)
{
	size_t valid = 0;
	glob_t files;

	assert_int_equal(glob(SOURCE_FILE("tests/data/engines/*.config.json"), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		assert_true(survives(files.gl_pathv[i], 0, err));
		for (uint64_t seed = 1; seed <= 30; seed++)
			valid += survives(files.gl_pathv[i], seed * files.gl_pathc + i, err);
	}
	assert_true(valid > 5 * files.gl_pathc);
	globfree(&files);
}

RUN_TESTS(cmocka_unit_test(refusals_begin_with_the_path), cmocka_unit_test(paths_are_made_absolute),
	  cmocka_unit_test(a_spec_survives_a_round_trip))
