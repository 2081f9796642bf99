#include "serve/core/readings.h"

#include "serve/queue/metrics.h"

struct holdings {
	uint64_t resting[REST_PUT_AWAY + 1];
	uint64_t memory_bytes;
	uint64_t snapshots, snapshot_bytes;
};

static struct holdings count_up(const struct core *core)
{
	struct holdings all = {0};

	FOR_EACH_TENANCY(tenancy, core) {
		all.resting[tenancy->terms.rest]++;
		all.memory_bytes += tenancy_memory(tenancy);
	}
	FOR_EACH_SNAPSHOT(kept, core) {
		all.snapshots++;
		all.snapshot_bytes += kept->bytes;
	}
	return all;
}

void readings_write(struct text *out, const struct core *core)
{
	const struct core_counts *counts = &core->counts;
	const struct holdings all = count_up(core);
	const struct metric_row rows[] = {
		{"workspaces_running", all.resting[REST_NONE], "Workspaces that are not paused."},
		{"workspaces_frozen", all.resting[REST_FROZEN], "Paused with their memory."},
		{"workspaces_put_away", all.resting[REST_PUT_AWAY],
		 "Paused with only their files."},
		{"workspace_memory_limit_bytes", all.memory_bytes,
		 "What counts against the quotas."},
		{"snapshots", all.snapshots, "Snapshots that are not deleted."},
		{"snapshot_bytes", all.snapshot_bytes, "What those hold."},
		{"workspaces_created_total", counts->created, "Workspaces that were made."},
		{"workspaces_expired_total", counts->expired, "Timeouts that came."},
		{"workspace_failures_total", counts->failed, "Workspaces that could not be made."},
		{"workspace_commands_total", counts->commands, "Commands and file operations."},
		{"mcp_tool_calls_total", counts->tool_calls, "Calls of MCP's tools."},
		{"port_requests_total", counts->dials, "Requests for workspaces' ports."},
		{"quota_refusals_total", counts->over_quota, "Requests that would pass a quota."},
	};

	metrics_put_rows(out, rows, ARRAY_SIZE(rows));
}
