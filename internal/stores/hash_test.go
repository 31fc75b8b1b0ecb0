package stores

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A run stops when its policy's hash changes, so an upgrade must not change the hash of an unchanged
// file. A new field keeps these values if its JSON tag has omitzero.
func TestReleasedPoliciesKeepTheirHash(t *testing.T) {
	t.Parallel()
	for hash, text := range map[string]string{
		"6902b97db89f79b0": `rules: [{name: events, table: events, age: at, keep: 30d, action: delete}]`,
		"ff717bd0aa5d170f": `
archive: {url: /var/archive, keep: 7y}
pace: {workers: 3, batch_rows: 500, rows_per_second: 100, max_wal_per_second: 5MB, max_replica_lag: 30s}
schedules: [{name: nightly, cron: "0 2 * * *"}]
rules:
  - {name: audited, table: shop.orders, where: audited, keep: forever}
  - name: orders
    table: shop.orders
    age: {sql: "coalesce(closed, opened)"}
    time_zone: Europe/Berlin
    keep: {sql: retention, min: 1mo}
    action: archive
    unless: disputed
    children: [{table: items, join: {order_no: number}, children: [{table: parts}]}]
    tombstone: {table: gone, columns: {id: id}}
    search: {customer: customer_id}
    partitions: drop
    maintain: [vacuum, reindex]
  - {name: logs, table: logs, age: at, age_unit: ms, keep: 36h, action: delete, branch: control, after: orders, max_rows: 9, switch: {above: 60%}}`,
		"ce346b2c10e515f9": `
archive: {url: "s3://bucket/prefix"}
stores:
  messages: {keep_async: 2d, switch: {above: 50%}, search: {order: "attributes->>'order'"}}
  calls: {clients: {shop: {keep_responses: 2h, keep_ids: 1d}}}
  stage: {model: stage.yaml, cleanup: {keep: 7d, action: archive, keep_documents: 1y}}`,
		"f5fd610da2360180": `stores: {messages: {keep_log: 3d}, stage: {model: stage.yaml, cleanup: 7d}}`,
	} {
		p, err := Parse("ebb.yaml", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, hash, p.Hash, text)
	}
}
