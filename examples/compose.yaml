# The policy of the worker in docker-compose.yml. compose.sql fills the database when it is first made.
#
#   docker compose up --detach
#   docker compose run --rm worker plan
#   docker compose run --rm worker run
archive:
  url: /archive

rules:
  - name: sessions
    table: session
    age: expires_at
    keep: 0 # the column holds the expiry itself
    action: delete
    branch: control

  - name: page-views
    table: page_view
    age: seen_at
    keep: 30d
    action: delete

  - name: orders
    table: orders
    age: finished_at
    keep: 90d
    action: archive
    children:
      - table: order_item
