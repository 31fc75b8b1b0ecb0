rules:
  - name: orders
    table: orders
    age: placed_at
    keep: 90d
    action: delete
    children: [{table: order_notes}]
    partitions: {drop: true, every: 100000}
