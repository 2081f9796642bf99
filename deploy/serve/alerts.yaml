# Example Prometheus rules for redoubt-serve. They assume a scrape job of that name.
groups:
- name: redoubt-serve
  rules:
  - alert: RedoubtServeDown
    expr: up{job="redoubt-serve"} == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} does not answer"
  - alert: RedoubtServeUnhealthy
    expr: redoubt_health{status!~"ok|draining"} == 1
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} reports {{ $labels.status }}; jobs wait until that is mended"
  - alert: RedoubtStoreFailing
    expr: increase(redoubt_store_failures_total[5m]) > 0
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} cannot write its store; check the disk"
  - alert: RedoubtSandboxesFailing
    expr: increase(redoubt_sandbox_failures_total[5m]) > 3
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.instance }} cannot build sandboxes; its log says why"
  - alert: RedoubtSuspiciousJobs
    expr: increase(redoubt_alerts_total[10m]) > 0
    labels: {severity: warning}
    annotations:
      summary: A job reached a threshold of its policy; the audit log names the client
  - alert: RedoubtQueueFilling
    expr: redoubt_queue_depth / redoubt_queue_capacity > 0.7
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} needs more workers, or more replicas"
  - alert: RedoubtJobsWaiting
    expr: histogram_quantile(0.95, rate(redoubt_job_wait_seconds_bucket[5m])) > 2.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: One job in twenty waits more than 2.5 seconds for its start
  - alert: RedoubtResultsEvicted
    expr: increase(redoubt_results_evicted_total[15m]) > 0
    labels: {severity: warning}
    annotations:
      summary: Results go before their time; raise --store-size, enlarge its disk, or lower --keep
  - alert: RedoubtTokensGuessed
    expr: rate(redoubt_requests_refused_total{reason="token"}[5m]) > 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} keeps getting wrong tokens"
  - alert: RedoubtWorkspacesFailing
    expr: increase(redoubt_workspace_failures_total[5m]) > 0
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} could not make a workspace; its log has the cause"
