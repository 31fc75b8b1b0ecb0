package archive

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// describe records in the manifest what lets a restore recognise the tables after they have changed.
func (e *export) describe(ctx context.Context, tx pgx.Tx) (err error) {
	m := &e.draft.manifest
	if m.Database, err = ledger.LastingIdentity(ctx, tx); err != nil {
		return err
	}
	m.TimeZone = e.worker.Rule.Age.TimeZone
	if err := e.describeSchemas(ctx, tx); err != nil {
		return err
	}
	var tables, types []uint32
	var names []string
	var modifiers []int32
	var columns []*format.Column
	for slot, table := range e.worker.Rule.Tables {
		for i, live := range e.worker.Rule.ArchivedColumns(slot) {
			tables, names = append(tables, table.OID), append(names, live.Name)
			types, modifiers = append(types, live.BaseType), append(modifiers, live.Modifier)
			columns = append(columns, &m.Tables[slot].Columns[i])
		}
	}
	rows, _ := tx.Query(ctx, `
		SELECT c.place, a.attnum, `+postgres.TypeNameSQL("c.base", "c.modifier")+`, clock_timestamp(),
			coalesce((SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
				WHERE oid = a.attcollation AND collprovider <> 'd'), '')
		FROM unnest($1::oid[], $2::text[], $3::oid[], $4::int[]) WITH ORDINALITY AS c (relation, name, base, modifier, place)
		JOIN pg_attribute a ON a.attrelid = c.relation AND a.attname = c.name::name`, tables, names, types, modifiers)
	var place, number int
	var base, collation string
	_, err = pgx.ForEachRow(rows, []any{&place, &number, &base, &m.WrittenAt, &collation}, func() error {
		column := columns[place-1]
		column.Attnum, column.BaseType, column.Collation = number, base, collation
		return nil
	})
	m.WrittenAt = m.WrittenAt.UTC()
	return err
}

// describeSchemas lets a restore tell a tenant from a later one of its name.
func (e *export) describeSchemas(ctx context.Context, tx pgx.Tx) error {
	var batch pgx.Batch
	for slot := range e.draft.manifest.Tables {
		table := &e.draft.manifest.Tables[slot]
		batch.Queue(`SELECT relnamespace FROM pg_class WHERE oid = $1`, table.OID).QueryRow(func(row pgx.Row) error { return row.Scan(&table.SchemaOID) })
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// noteOrigin records where the latest row of a table with inheritors lay. A partitioned table routes its rows itself.
func (e *export) noteOrigin(slot int, leaf uint32) {
	live := e.worker.Rule.Tables[slot]
	if len(live.Members) == 1 || live.Members[0].Kind != catalog.KindTable {
		return
	}
	// An inheritor that is newer than the plan fails the fingerprint before any row goes.
	from := live.Relation
	if member := live.Member(leaf); member != nil {
		from = member.Relation
	}
	table := &e.draft.manifest.Tables[slot]
	table.Origins = format.AppendOrigin(table.Origins, format.Origin{Schema: from.Schema, Name: from.Name, Rows: 1})
}
