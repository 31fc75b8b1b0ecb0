# One schema for each customer; tenants.sql makes three.
archive:
  url: archive

rules:
  # An exception comes first, and names its tenant.
  - name: bank-events
    table: tenant_bank.events
    keep: forever

  - name: events
    schemas: tenant_*
    table: events
    age: at
    keep: 30d
    action: delete

  # In tenant_acme this is the rule tickets.tenant_acme, with an archive of that name.
  - name: tickets
    schemas: tenant_*
    table: tickets
    age: updated_at
    keep:
      sql: (select keep_days * interval '1 day' from settings) # each tenant's own table
      min: 7d
    where: state = 'closed'
    action: archive
    children: [{table: replies}]
    search: {state: state}
