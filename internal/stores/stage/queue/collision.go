package queue

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// Keys that differ as text, such as 40 and 000040, can be equal in a table's columns. The row then belongs to
// the item that came first, which its version names.

const collision = "another item, whose key is spelled differently, has this row of the table: make the key's columns text, or have the sender spell the key one way"

// otherWriters pairs items with the items of other keys that have the versions of their rows.
const otherWriters = `
	SELECT given.version, writer.version, writer.attributes
	FROM unnest($1::bigint[], $2::text[], $3::bigint[]) AS given (version, key, row_version), ebb_stage.pool p,
		LATERAL (SELECT * FROM ebb_stage.item WHERE pool = p.name AND version = given.row_version OFFSET 0) writer
	WHERE writer.type = $4 AND writer.key <> given.key`

// presentRow is a row of the table: its key as the table spells it, and its version.
type presentRow struct {
	key     string
	version int64
}

// checkCollisions returns a badBatch if an item would write or delete another's row. Store has ebb_stage.
func (s statements) checkCollisions(ctx context.Context, tx pgx.Tx, store postgres.Querier, items []Item) error {
	present, shared, err := s.rowsOf(ctx, tx, items)
	switch {
	case err != nil:
		return err
	case shared && len(items) > 1:
		return badBatch(collision)
	case len(present) == 0:
		return nil
	}
	var versions, rowVersions []int64
	var keys []string
	for _, item := range items {
		if row, found := present[item.Version]; found {
			versions, keys, rowVersions = append(versions, item.Version), append(keys, string(item.Key)), append(rowVersions, row.version)
		}
	}
	var writers []Item
	var suspect int64
	var writer Item
	writerOf := map[int64]int64{}
	rows, _ := store.Query(ctx, otherWriters, versions, keys, rowVersions, items[0].Type)
	_, err = pgx.ForEachRow(rows, []any{&suspect, &writer.Version, (*[]byte)(&writer.Attributes)}, func() error {
		writers, writerOf[suspect] = append(writers, writer), writer.Version
		return nil
	})
	if err != nil || len(writers) == 0 {
		return err
	}
	// A row that ebb did not write may have an unrelated item's version by chance.
	theirs, _, err := s.rowsOf(ctx, tx, writers)
	for suspect, writer := range writerOf {
		if theirs[writer] == present[suspect] {
			return badBatch(collision)
		}
	}
	return err
}

// rowsOf finds the row that each item has by now, by the item's version. Shared means that two items have one key in the table.
func (s statements) rowsOf(ctx context.Context, tx pgx.Tx, items []Item) (present map[int64]presentRow, shared bool, err error) {
	var versions []int64
	var attributes []json.RawMessage
	for _, item := range items {
		versions, attributes = append(versions, item.Version), append(attributes, item.Attributes)
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`
		SELECT item.version, ROW(%[3]s)::text, present.%[5]s::bigint, count(*) OVER (PARTITION BY %[4]s) > 1
		FROM %[2]s LEFT JOIN %[1]s AS present ON (%[3]s) = (%[4]s)`,
		s.name, s.source, postgres.Idents("present", s.table.Key), postgres.Idents("typed", s.table.Key), postgres.Ident(s.table.VersionColumn)),
		versions, attributes)
	present = map[int64]presentRow{}
	var version int64
	var key string
	var rowVersion *int64
	var twice bool
	_, err = pgx.ForEachRow(rows, []any{&version, &key, &rowVersion, &twice}, func() error {
		if shared = shared || twice; rowVersion != nil {
			present[version] = presentRow{key, *rowVersion}
		}
		return nil
	})
	return present, shared, err
}
