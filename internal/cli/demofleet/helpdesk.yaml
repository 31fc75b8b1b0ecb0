archive: {url: helpdesk-archive, keep: 3y}
schedules: [{name: nightly, cron: "0 2 * * *"}]
rules:
  - {name: tickets, schemas: tenant_*, table: tickets, age: closed_at, keep: 60d, action: archive, reason: Each tenant's contract}
  - {name: deliveries, table: deliveries, age: sent_at, keep: 14d, action: delete, reason: A webhook is retried for two weeks}
