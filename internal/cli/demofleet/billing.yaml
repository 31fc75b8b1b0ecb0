archive: {url: billing-archive}
schedules: [{name: nightly, cron: "0 2 * * *"}]
rules:
  - {name: invoices, table: invoices, age: issued_at, keep: 1y, action: archive, search: {account: account}, reason: Tax law}
  - {name: audit-log, table: audit_log, age: at, keep: 180d, action: delete, reason: The security policy}
