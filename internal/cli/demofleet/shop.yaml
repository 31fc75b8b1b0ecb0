archive: {url: shop-archive, keep: 10y}
schedules: [{name: nightly, cron: "0 2 * * *"}]
rules:
  - name: page-views
    table: page_views
    age: seen_at
    keep: 30d
    action: delete
    reason: The monthly report needs no more
  - name: orders
    table: orders
    age: finished_at
    keep: 90d
    where: state in ('done', 'cancelled')
    unless: disputed
    action: archive
    children: [{table: order_items}]
    search: {customer: customer_id}
    reason: Returns end after 90 days, and the books must be kept for ten years
  - name: sessions
    table: sessions
    age: seen_at
    keep: 7d
    action: delete
    reason: A sign-in lasts a week
subjects:
  customer:
    - {table: orders, by: customer_id, erase: delete, children: [{table: order_items}]}
    - {table: customers, by: id, erase: delete}
