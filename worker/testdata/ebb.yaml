rules:
  - {name: events, table: events, age: at, keep: 30d, action: delete}
