#include "explain/explanation.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "commands/command.h"
#include "explain/diagnosis.h"
#include "layer/writes_advice.h"

#define REPORT_VERSION 1

static void put_identity(struct json_writer *out, const struct outcome *run)
{
	json_put_string(out, "id", run->id);
	json_put_string(out, "name", run->name);
	json_put_string(out, "program", run->program);
	json_put_string(out, "root", run->root);
	json_put_string(out, "created", run->created);
	json_put_string(out, "removed", run->removed);
	json_put_string(out, "status", run->status);
	json_put_string(out, "verdict", run->verdict);
	usage_put_members(out, run->wait_status, &run->usage);
	usage_put_counts(out, &run->usage);
}

static void put_learned(struct json_writer *out, const struct outcome *run)
{
	json_open_object(out, "learned");
	json_open_array(out, "syscalls");
	FOR_EACH(call, &run->usage.calls) {
		if (call->kind < DENIAL_WAIVED)
			continue;
		json_open_object(out, NULL);
		json_put_string(out, "name", call->name);
		json_put_u64(out, "count", call->count);
		json_close_object(out);
	}
	json_close_array(out);
	if (run->writes)
		json_encode(out, "writes", &writes_type, run->writes);
	json_close_object(out);
}

static void put_report(struct json_writer *out, const struct outcome *outcome,
		       const struct diagnosis *found)
{
	json_open_object(out, NULL);
	json_put_u64(out, "version", REPORT_VERSION);
	json_put_string(out, "policy", outcome->policy.name);
	json_put_bool(out, "allowed", !outcome->error && !outcome_is_refusal(outcome));
	if (outcome->error)
		json_put_string(out, "error", outcome->error);
	if (outcome->id) {
		put_identity(out, outcome);
		json_encode(out, "findings", &json_strings, &found->sentences);
	}
	if (found->advice.count)
		json_put_raw(out, "advice",
			     advice_policy(found->arena, &outcome->policy, &found->advice, NULL));
	if (outcome->id && outcome->layers.syscalls.learn)
		put_learned(out, outcome);
	json_encode(out, "layers", &hardening_type, &outcome->layers);
	if (outcome->uid_mappings.count) {
		json_encode(out, "uid_mappings", &id_mappings_type, &outcome->uid_mappings);
		json_encode(out, "gid_mappings", &id_mappings_type, &outcome->gid_mappings);
	}
	json_encode(out, "changes", &changes_type, &outcome->changes);
	json_close_object(out);
}

static void print_sentences(struct arena *arena, const struct strings *sentences)
{
	FOR_EACH(sentence, sentences)
		puts(text_printable(arena, *sentence));
}

static bool raises_a_limit(const struct advice *advice)
{
	FOR_EACH(opening, advice)
		if (text_after(opening->key, "pids.") || text_after(opening->key, "memory.") ||
		    text_equal(opening->key, "scratch.size") ||
		    text_equal(opening->key, "deadline"))
			return true;
	return false;
}

static void print_advice(const struct outcome *outcome, const struct diagnosis *found)
{
	if (!found->advice.count)
		return;
	printf("\nThe smallest change that would allow it is this policy%s:\n\n    %s\n\n"
	       "Save it as NAME.json, run \"redoubt setup ENGINE --policy NAME.json\", and use the "
	       "runtime redoubt-NAME.\n",
	       outcome->usage.limits_hit.count && raises_a_limit(&found->advice)
		       ? ", which doubles each of its own limits that was reached"
		       : "",
	       advice_policy(found->arena, &outcome->policy, &found->advice, NULL));
}

static void print_learned(struct arena *arena, const struct outcome *run)
{
	const char *heading =
		"\nAllowed and recorded; \"explain --suggest\" makes a policy of it:\n";

	FOR_EACH(call, &run->usage.calls) {
		if (call->kind < DENIAL_WAIVED)
			continue;
		printf("%s  %-24s called %" PRIu64 " time%s\n", heading,
		       text_printable(arena, call->name), call->count, call->count == 1 ? "" : "s");
		heading = "";
	}
	if (!run->writes)
		return;
	FOR_EACH(place, &run->writes->places) {
		printf("%s  %-24s wrote %s\n", heading, text_printable(arena, place->path),
		       written_describe(arena, place));
		heading = "";
	}
}

static const char *describe_end(struct arena *arena, const struct outcome *run)
{
	int status = (int)run->wait_status.value;

	if (run->error || outcome_is_refusal(run))
		return run->verdict;
	if (!run->wait_status.set)
		return run->verdict ?: run->status;
	return WIFEXITED(status) ? arena_printf(arena, "exited with %d", WEXITSTATUS(status))
				 : arena_printf(arena, "killed by signal %d", WTERMSIG(status));
}

static const char *describe_subject(struct arena *arena, const struct outcome *run)
{
	const char *program = run->program ?: "no program";

	return text_printable(arena, run->name ? arena_printf(arena, "%s, %s", run->name, program)
					       : program);
}

static void print_run(const struct outcome *run, const struct diagnosis *found)
{
	struct arena *arena = found->arena;
	const struct strings unseen = diagnosis_unseen(arena, run);

	if (!found->sentences.count)
		puts(diagnosis_absent(run));
	print_sentences(arena, &found->sentences);
	print_advice(run, found);
	if (found->sentences.count && unseen.count)
		puts("\nIf that is not all:");
	print_sentences(arena, &unseen);
	print_learned(arena, run);
	printf("\nContainer %s (%s): %s%s.\n", text_printable(arena, run->id),
	       describe_subject(arena, run), text_printable(arena, describe_end(arena, run)),
	       run->is_abridged ? "; its history had room for only a part of this" : "");
}

static void print_mappings(const char *kind, const struct id_mappings *mappings)
{
	FOR_EACH(mapping, mappings)
		printf("The %" PRIu32 " %s from %" PRIu32 " are the host's from %" PRIu32 ".\n",
		       mapping->size, kind, mapping->container_id, mapping->host_id);
}

static void print_changes(struct arena *arena, const struct changes *changes, bool refused)
{
	const char *heading = refused ? "\nRefused:\n" : "\nChanged:\n";

	FOR_EACH(change, changes) {
		if (change->refused != refused)
			continue;
		printf("%s  %-24s %s\n", heading, text_printable(arena, change->setting),
		       text_printable(arena, change->text));
		heading = "";
	}
}

static void print_verdict(struct arena *arena, const struct outcome *outcome)
{
	const char *policy = text_printable(arena, outcome->policy.name);

	if (outcome->error && !outcome->id)
		printf("This config cannot run under the policy %s: %s\n", policy,
		       text_printable(arena, outcome->error));
	else if (outcome_is_refusal(outcome))
		printf("The policy %s refuses this config.\n", policy);
	else
		printf("The policy %s %s this config.\n", policy,
		       outcome->changes.count || outcome->is_abridged ? "allows"
								      : "changes nothing in");
}

void explanation_print(struct arena *arena, const struct outcomes *runs, bool json)
{
	const struct outcome *outcome = &runs->items[runs->count - 1];
	struct json_writer out = {.text.arena = arena, .indent = "  "};
	const struct diagnosis found = diagnosis_of_runs(arena, runs);

	if (json) {
		put_report(&out, outcome, &found);
		print_json(&out);
		return;
	}
	if (outcome->id)
		print_run(outcome, &found);
	print_verdict(arena, outcome);
	print_mappings("uids", &outcome->uid_mappings);
	print_mappings("gids", &outcome->gid_mappings);
	if (!outcome->id) {
		print_changes(arena, &outcome->changes, true);
		print_advice(outcome, &found);
	}
	print_changes(arena, &outcome->changes, false);
}

static const char *describe_trouble(struct arena *arena, const struct usage *usage)
{
	enum { MOST_NAMED = 4 };
	struct strings names = strings_copy(arena, &usage->limits_hit);

	FOR_EACH(name, &usage->denied_syscalls)
		if (names.count <= MOST_NAMED)
			strings_add(arena, &names, names.count < MOST_NAMED ? *name : "...");
	return names.count ? text_printable(arena, text_join(arena, &names, ",")) : "-";
}

/* An engine's ids are long, and it shows the first twelve of their characters. */
static int width_of_id(const char *id)
{
	enum { OF_ENGINES = 64, SHORT = 12 };

	return strlen(id) == OF_ENGINES ? SHORT : (int)strlen(id);
}

void explanation_print_list(struct arena *arena, const struct outcomes *runs, bool json)
{
	static const char row[] = "%-12.*s  %-19.19s  %-10s  %-19s  %-20s  %s\n";
	struct json_writer out = {.text.arena = arena, .indent = "  "};

	if (!json) {
		printf(row, 2, "ID", "CREATED (UTC)", "POLICY", "STATE", "DENIED OR REACHED",
		       "WHAT");
		FOR_EACH(run, runs)
			printf(row, width_of_id(run->id), text_printable(arena, run->id),
			       text_printable(arena, run->created),
			       text_printable(arena, run->policy.name),
			       text_printable(arena, describe_end(arena, run)),
			       describe_trouble(arena, &run->usage), describe_subject(arena, run));
		return;
	}
	json_open_array(&out, NULL);
	FOR_EACH(run, runs) {
		json_open_object(&out, NULL);
		json_put_u64(&out, "version", REPORT_VERSION);
		json_put_string(&out, "policy", run->policy.name);
		put_identity(&out, run);
		json_close_object(&out);
	}
	json_close_array(&out);
	print_json(&out);
}
