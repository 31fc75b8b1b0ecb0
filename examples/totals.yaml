# Page views go after a month, and their daily totals stay; totals.sql has the tables and the trigger.
rules:
  - {name: page-views, table: page_view, age: seen_at, keep: 30d, action: delete}
