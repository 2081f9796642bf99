#include "survey/survey.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "survey/fit.h"

#define SURVEY_VERSION 1
#define SHORT_ID 12
#define WIDEST_PADDING 40

struct survey {
	uint32_t version;
	struct {
		LIST_OF(struct finding);
	} containers;
	struct strings unknown;
};

static const struct json_type findings_type = JSON_LIST(finding_type);
static const struct json_field survey_fields[] = {
	JSON_FIELD(struct survey, version, "version", json_u32),
	JSON_FIELD(struct survey, containers, "containers", findings_type, JSON_ALWAYS),
	JSON_FIELD(struct survey, unknown, "unknown", json_strings, JSON_ALWAYS),
	{0},
};
static const struct json_type survey_type = JSON_STRUCT(struct survey, survey_fields);

static const char *const never_known[] = {
	"which system calls a container makes, and whether it needs a set-uid program, a raw "
	"socket or mknod; one run under redoubt-learn shows the calls",
	"what it will write or start later, and a file that it made and removed at the top of its "
	"root",
	"whether a server knows it by its uid on a Unix socket, as PostgreSQL's peer "
	"authentication does",
	"whether it needs more memory than half of the host's, which is the default limit",
};

static void add_unknowns(struct arena *arena, const struct census *census, struct survey *survey)
{
	for (size_t i = 0; survey->containers.count && i < ARRAY_SIZE(never_known); i++)
		strings_add(arena, &survey->unknown, never_known[i]);
	FOR_EACH(user, &census->other_users)
		strings_add(arena, &survey->unknown,
			    *user == 0 ? "root's containers; run this with sudo"
				       : arena_printf(arena,
						      "the rootless containers of uid %u; run this "
						      "as that user",
						      *user));
}

static void fit_pods(struct survey *survey)
{
	FOR_EACH(finding, &survey->containers) {
		finding->pod_policy = finding->pod ? finding->policy : NULL;
		FOR_EACH(other, &survey->containers)
			if (finding->pod && text_equal(other->pod, finding->pod))
				finding->pod_policy =
					fit_milder(finding->pod_policy, other->policy);
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return strcmp(a->engine, b->engine) ?: strcmp(a->name ?: "", b->name ?: "") ?: strcmp(a->id, b->id);
}

static const char *shown(struct arena *arena, const char *text)
{
	return text_printable(arena, text ?: "-");
}

static const char *short_id(struct arena *arena, const struct finding *finding)
{
	return shown(arena, arena_printf(arena, "%.*s", SHORT_ID, finding->id));
}

/* The name comes last: it is the workload's, and can then pass for no other column. */
static void print_table(struct arena *arena, const struct survey *survey)
{
	int width = (int)strlen("RUNTIME");

	FOR_EACH(finding, &survey->containers)
		width = MAX(width, (int)strnlen(shown(arena, finding->runtime), WIDEST_PADDING));
	printf("%-10s  %-12s  %-*s  %9s  %-10s  %s\n", "ENGINE", "ID", width, "RUNTIME",
	       "PROCESSES", "FITS", "NAME");
	FOR_EACH(finding, &survey->containers)
		printf("%-10s  %-12s  %-*s  %9s  %-10s  %s\n", finding->engine,
		       short_id(arena, finding), width, shown(arena, finding->runtime),
		       finding->processes.set
			       ? arena_printf(arena, "%" PRIu64, finding->processes.value)
			       : "-",
		       finding->policy ?: "?", shown(arena, finding->name));
}

/* What stands in the way of a milder policy stands in that of a stricter one, and is told once. */
static bool was_told(const struct finding *finding, const struct misfit *misfit,
		     const struct obstacle *obstacle)
{
	for (const struct misfit *earlier = finding->stricter.items; earlier < misfit; earlier++)
		FOR_EACH(told, &earlier->obstacles)
			if (text_equal(told->text, obstacle->text))
				return true;
	return false;
}

static void print_misfit(struct arena *arena, const struct finding *finding,
			 const struct misfit *misfit)
{
	struct text reasons = {.arena = arena};

	FOR_EACH(obstacle, &misfit->obstacles)
		if (!was_told(finding, misfit, obstacle))
			text_printf(&reasons, "    - %s\n", shown(arena, obstacle->text));
	printf("  Not %s%s\n%s", misfit->policy,
	       misfit == finding->stricter.items ? ":"
	       : reasons.length			 ? " either, for those reasons and these:"
						 : " either, for the same reasons.",
	       text_string(&reasons));
	if (misfit->own_policy)
		printf("    This policy would fit: %s\n", shown(arena, misfit->own_policy));
}

static void print_finding(struct arena *arena, const struct finding *finding)
{
	printf("\n%s %s, %s\n", finding->engine, short_id(arena, finding),
	       shown(arena, finding->name));
	if (finding->error)
		printf("  It could not be judged: %s\n", shown(arena, finding->error));
	if (finding->pod && !text_equal(finding->pod_policy, finding->policy))
		printf("  Its pod has one runtime, and as a whole fits %s.\n",
		       finding->pod_policy ?: "what is not known");
	FOR_EACH(misfit, &finding->stricter)
		if (misfit == finding->stricter.items || !text_equal(misfit->policy, "untrusted"))
			print_misfit(arena, finding, misfit);
	if (finding->policy && !finding->stricter.count)
		puts("  No built-in policy is stricter.");
	FOR_EACH(note, &finding->notes)
		printf("  Under a remap, %s.\n", shown(arena, *note));
	FOR_EACH(unknown, &finding->unknown)
		printf("  Not known: %s.\n", shown(arena, *unknown));
}

static void print_text(struct arena *arena, const struct survey *survey)
{
	if (survey->containers.count)
		print_table(arena, survey);
	else
		puts("No running container of Docker, containerd, Podman or CRI-O was found.");
	FOR_EACH(finding, &survey->containers)
		print_finding(arena, finding);
	if (survey->unknown.count)
		puts("\nWhat this cannot know:");
	FOR_EACH(unknown, &survey->unknown)
		printf("  - %s\n", *unknown);
}

int survey_print(struct runtime *runtime, bool json, struct error *err)
{
	struct survey survey = {.version = SURVEY_VERSION};
	struct arena *arena = runtime->arena;
	struct census census = {0};

	if (running_find(arena, &census, err) < 0)
		return fail_context(err, "find the running containers");
	FOR_EACH(running, &census) {
		const struct finding finding = fit_container(runtime, running);

		/* One that has ended meanwhile took its bundle along. */
		if (!finding.error || access(running->bundle, F_OK) == 0)
			*list_add(arena, &survey.containers) = finding;
	}
	if (survey.containers.items)
		qsort(survey.containers.items, survey.containers.count, sizeof(struct finding),
		      compare_findings);
	fit_pods(&survey);
	add_unknowns(arena, &census, &survey);
	if (json)
		puts(json_encode_text(arena, &survey_type, &survey, "  ").data);
	else
		print_text(arena, &survey);
	return 0;
}
