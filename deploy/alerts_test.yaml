# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'ebb_rule_behind{job="ebb", database="shop", task_queue="ebb", rule="orders"}', values: 0x2 1x30}
      - {series: 'ebb_rule_behind{job="ebb", database="shop", task_queue="ebb", rule="events"}', values: 0x33}
      - {series: 'ebb_worker_up{job="ebb", database="crm", task_queue="ebb"}', values: 1x2 _x900 1x9}
      - {series: 'ebb_worker_up{job="ebb", database="shop", task_queue="ebb"}', values: 1x999}
      # A worker of the release before had no database label, and is not missed once it is replaced.
      - {series: 'ebb_worker_up{job="ebb", task_queue="ebb"}', values: 1x2}
      - {series: 'ebb_rule_runs_total{job="ebb", database="shop", task_queue="ebb", rule="orders", status="failed"}', values: 0x2 1x30}
      - {series: 'ebb_rule_runs_total{job="ebb", database="shop", task_queue="ebb", rule="events", status="completed"}', values: 0+1x33}
      - {series: 'ebb_wait_seconds_total{job="ebb", database="shop", task_queue="ebb", rule="orders", reason="replica"}', values: 0+300x33}
      - {series: 'ebb_wait_seconds_total{job="ebb", database="shop", task_queue="ebb", rule="events", reason="pace"}', values: 0+300x33}
      - {series: 'ebb_status_timestamp_seconds{job="ebb", database="shop", task_queue="ebb", rule="orders"}', values: 0+300x12 3600x20}
      - {series: 'ebb_rule_blocked{job="ebb", database="shop", task_queue="ebb", rule="orders"}', values: 0x2 1x30}
      - {series: 'ebb_rule_braked{job="ebb", database="shop", task_queue="ebb", rule="orders"}', values: 0x2 1x30}
      - {series: 'ebb_failed_starts{job="ebb", database="shop", task_queue="ebb"}', values: 0x2 1x30}
      - {series: 'ebb_rule_idle_seconds{job="ebb", database="shop", task_queue="ebb", rule="orders"}', values: 0+300x33}
    alert_rule_test:
      - {eval_time: 10m, alertname: EbbRuleBlocked}
      - {eval_time: 10m, alertname: EbbBrakeHolds}
      - eval_time: 50m
        alertname: EbbBrakeHolds
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, severity: warning}
            exp_annotations: {summary: "The brake holds rule orders: check it with ebb plan, then mend the slip or run ebb approve."}
      - {eval_time: 10m, alertname: EbbRunCannotStart}
      - {eval_time: 10m, alertname: EbbRuleStuck}
      - eval_time: 50m
        alertname: EbbRuleBlocked
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, severity: warning}
            exp_annotations: {summary: "References keep most old rows of rule orders: ebb status names the table and the key."}
      - eval_time: 50m
        alertname: EbbRunCannotStart
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, severity: warning}
            exp_annotations: {summary: "The latest run could not start: ebb runs says why."}
      - eval_time: 50m
        alertname: EbbRuleStuck
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, severity: warning}
            exp_annotations: {summary: "Rule orders is running but makes no progress: ebb status says what it waits for."}
      - {eval_time: 10m, alertname: EbbRuleBehind}
      - {eval_time: 10m, alertname: EbbRuleFailed}
      - {eval_time: 10m, alertname: EbbWorkerGone}
      - {eval_time: 50m, alertname: EbbRuleHeldUp}
      - {eval_time: 50m, alertname: EbbStatusStale}
      - eval_time: 50m
        alertname: EbbRuleBehind
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, severity: warning}
            exp_annotations: {summary: "Rule orders is behind: ebb status says why."}
      - eval_time: 50m
        alertname: EbbRuleFailed
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, severity: warning}
            exp_annotations: {summary: "Rule orders failed: ebb runs has its log."}
      - eval_time: 50m
        alertname: EbbWorkerGone
        exp_alerts:
          - exp_labels: {job: ebb, database: crm, task_queue: ebb, severity: critical}
            exp_annotations: {summary: "No worker of crm reports any more, so nothing is being removed."}
      - eval_time: 2h
        alertname: EbbRuleHeldUp
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, rule: orders, reason: replica, severity: warning}
            exp_annotations: {summary: "Rule orders has been waiting for an hour (replica)."}
      - eval_time: 2h
        alertname: EbbStatusStale
        exp_alerts:
          - exp_labels: {job: ebb, database: shop, task_queue: ebb, severity: warning}
            exp_annotations: {summary: "No worker has read the backlog for half an hour: check /readyz and the log."}
      - eval_time: 3d
        alertname: EbbWorkerGone
        exp_alerts:
          - exp_labels: {job: ebb, database: crm, task_queue: ebb, severity: critical}
            exp_annotations: {summary: "No worker of crm reports any more, so nothing is being removed."}
      - {eval_time: 3d3h30m, alertname: EbbWorkerGone}
