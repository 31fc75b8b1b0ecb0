archive:
  url: archive
rules:
  - name: duplicate-check
    table: shop.dup_check
    age: persisted_at
    keep: 30d
    action: delete
    branch: control

  - name: page-views
    table: shop.page_views
    age: seen_at
    keep: 7d
    action: delete

  - name: orders
    table: shop.orders
    age: finished_at
    keep: 90d
    where: state in ('done', 'cancelled')
    unless: disputed
    action: archive
    children:
      - table: shop.order_items
