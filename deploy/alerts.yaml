# Prometheus alert rules for ebb. Each alert names its database and task queue, so all workers may share a scrape job.
groups:
  - name: ebb
    rules:
      - alert: EbbRuleBehind
        expr: max by (job, database, task_queue, rule) (ebb_rule_behind) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} is behind: ebb status says why."

      - alert: EbbRuleFailed
        expr: sum by (job, database, task_queue, rule) (increase(ebb_rule_runs_total{status="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} failed: ebb runs has its log."

      - alert: EbbRuleBlocked
        expr: max by (job, database, task_queue, rule) (ebb_rule_blocked) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "References keep most old rows of rule {{ $labels.rule }}: ebb status names the table and the key."

      - alert: EbbBrakeHolds
        expr: max by (job, database, task_queue, rule) (ebb_rule_braked) == 1
        labels: {severity: warning}
        annotations:
          summary: "The brake holds rule {{ $labels.rule }}: check it with ebb plan, then mend the slip or run ebb approve."

      - alert: EbbRunCannotStart
        expr: max by (job, database, task_queue) (ebb_failed_starts) > 0
        labels: {severity: warning}
        annotations:
          summary: "The latest run could not start: ebb runs says why."

      - alert: EbbRuleStuck
        expr: max by (job, database, task_queue, rule) (ebb_rule_idle_seconds) >= 900
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} is running but makes no progress: ebb status says what it waits for."

      - alert: EbbRuleHeldUp
        expr: sum by (job, database, task_queue, rule, reason) (rate(ebb_wait_seconds_total{reason!="pace"}[15m])) > 0.9
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} has been waiting for an hour ({{ $labels.reason }})."

      - alert: EbbStatusStale
        expr: time() - max by (job, database, task_queue) (ebb_status_timestamp_seconds) > 1800
        labels: {severity: warning}
        annotations:
          summary: "No worker has read the backlog for half an hour: check /readyz and the log."

      - alert: EbbRunStalled
        expr: max by (job, database, task_queue) (ebb_stalled_runs) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A run is open, and no worker is on it: ebb status names it, and ebb cancel ends it."

      - alert: EbbHoldBroken
        expr: max by (job, database, task_queue) (ebb_broken_holds) > 0
        labels: {severity: warning}
        annotations:
          summary: "A hold no longer fits the database, and stops the rules on its table: ebb doctor says why."

      # With inserts="fail", the table has no default or open partition to take the rows.
      - alert: EbbPartitionsRunOut
        expr: max by (job, database, task_queue, table, inserts) (ebb_partitions_short) > 0
        labels: {severity: '{{ if eq $labels.inserts "fail" }}critical{{ else }}warning{{ end }}'}
        annotations:
          summary: "The partitions of {{ $labels.table }} are running out: ebb status says when."

      # Three weeks leave some days of the month that the GDPR allows.
      - alert: EbbErasureOverdue
        expr: max by (job, database, task_queue) (ebb_erasure_age_seconds) > 21 * 86400
        labels: {severity: critical}
        annotations:
          summary: "An erasure has been open for three weeks: ebb erasures says what it waits for."

      # The alert reads its own series, so it lasts until a worker is back.
      # To retire a database, add database!="NAME" to both selectors before the unless.
      - alert: EbbWorkerGone
        expr: group by (job, database, task_queue) (max_over_time(ebb_worker_up{database!=""}[1d]) or max_over_time(ALERTS{alertname="EbbWorkerGone", database!=""}[1d])) unless on (job, database, task_queue) ebb_worker_up
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.database }} reports any more, so nothing is being removed."
