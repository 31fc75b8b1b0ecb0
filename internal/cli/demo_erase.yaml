archive: {url: ./archive}
rules:
  - {name: orders, table: orders, age: placed_at, keep: 1y, action: archive, children: [{table: items}]}
  - {name: invoices, table: invoices, age: issued_at, keep: 1y, action: archive, omit: [card_token]}
subjects:
  customer:
    - {table: orders, by: customer_id, erase: delete, children: [{table: items}]}
    - {table: invoices, by: customer_id, erase: redact, set: {name: null}}
    - {table: events, by: {sql: "payload->>'customer'"}, erase: delete}
    - {table: journal, by: customer_id, erase: retain, reason: tax law}
    - {table: customers, by: id, erase: delete}
