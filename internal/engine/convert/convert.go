// Package convert turns a live table into a partitioned one. It copies nothing: the table becomes the first partition of a new parent.
package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/suggest"
)

// conversion is a request, bound to its table as that is at one moment.
type conversion struct {
	ledger.ReshapeRequest
	table   *catalog.Table
	key     partition.Key
	voucher partition.Voucher
	// Its scaffold has the new parent as "twin", and two indexes: "key" is a widened primary key, and "late" finds the rows with the highest keys.
	replacement replace.Replacement
	scaffold    replace.Scaffold
	// indexed means that one of the table's own indexes finds those rows.
	indexed bool
}

func prefixOf(run int64) string { return fmt.Sprintf("ebb_convert_%d", run) }

func refuse(format string, args ...any) error { return policy.Position{}.Errorf(format, args...) }

// bind checks a request. What rules it out is a *policy.Error.
func bind(ctx context.Context, tx pgx.Tx, p *policy.Policy, request ledger.ReshapeRequest, run int64) (*conversion, error) {
	table, err := catalog.New(tx).Find(ctx, request.Schema, request.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, refuse("there is no table %s", request.Table())
	}
	if err != nil {
		return nil, err
	}
	column := table.Column(request.Key)
	if column == nil {
		return nil, refuse("%s has no column %q%s", table, request.Key, suggest.Hint(request.Key, table.ColumnNames()))
	}
	c := &conversion{ReshapeRequest: request, table: table}
	if c.key, err = partition.KeyOf(column); err == nil {
		err = c.key.Fits(request.Every)
	}
	if err != nil {
		return nil, refuse("%s", err)
	}
	widen := len(table.PrimaryKey()) > 0 && !slices.Contains(table.PrimaryKey(), c.Key)
	c.voucher = partition.Voucher{Table: table.Relation, Key: c.key}
	c.replacement = replace.Replacement{Tables: []*catalog.Table{table}, Prefix: prefixOf(run), Policy: p, Partitioning: &replace.Partitioning{Key: c.Key, Widen: widen}}
	c.scaffold = c.replacement.Scaffold(table)
	refusals, err := c.refusals(ctx, tx, p)
	if err != nil {
		return nil, err
	}
	if len(refusals) > 0 {
		return nil, refuse("%s cannot be partitioned by %s:\n- %s", table, c.Key, strings.Join(refusals, "\n- "))
	}
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_index JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0]) JOIN pg_opclass c ON c.oid = indclass[0] JOIN pg_am m ON m.oid = opcmethod
			WHERE indrelid = $1 AND attname = $2::name AND amname = 'btree' AND opcdefault AND indisvalid AND indpred IS NULL)`, table.OID, c.Key).Scan(&c.indexed)
	return c, err
}

func (c *conversion) widens() bool { return c.replacement.Partitioning.Widen }

func (c *conversion) refusals(ctx context.Context, tx pgx.Tx, p *policy.Policy) ([]string, error) {
	refusals, err := c.replacement.Refusals(ctx, tx)
	if err != nil {
		return nil, err
	}
	if c.widens() && !c.WidenKey {
		key := strings.Join(c.table.PrimaryKey(), ", ")
		refusals = append(refusals, fmt.Sprintf("its primary key would have to be widened to (%[1]s, %[2]s), which lets duplicates of (%[1]s) in, and breaks ON CONFLICT (%[1]s) "+
			"and foreign keys to it. If an id in the key grows with the age, partition by that, and all three stay as they are. Otherwise, if nothing needs them, add --widen-key", key, c.Key))
	}
	if slices.ContainsFunc([]dbschema.Set{dbschema.Messages, dbschema.Calls, dbschema.Stage}, func(store dbschema.Set) bool { return store.Schema() == c.Schema }) {
		refusals = append(refusals, "it belongs to one of ebb's stores, whose migrations expect it as it is")
	}
	slot, err := replace.ForeignSlot(ctx, tx)
	if slot != "" && !p.Replication.ConsumersCope {
		refusals = append(refusals, fmt.Sprintf("logical slot %s would get its rows under the partitions' names: if its consumers cope, write replication: {new_tables: allow}", slot))
	}
	return refusals, err
}

// createIndexes lists the indexes to build first, by their parts' names. The late one has only the rows from the floor on, so it costs a read and little more.
func (c *conversion) createIndexes(ctx context.Context, tx pgx.Tx, floor partition.Value) (indexes []index, err error) {
	if !c.indexed {
		indexes = append(indexes, index{"late", fmt.Sprintf("CREATE INDEX CONCURRENTLY %s ON %s (%s) WHERE %[3]s >= %s",
			c.scaffold.Name("late"), c.table.SQL(), postgres.Ident(c.Key), c.key.Literal(floor))})
	}
	if !c.widens() {
		return indexes, nil
	}
	var rest string
	err = tx.QueryRow(ctx, `
		SELECT concat(substring(pg_get_constraintdef(k.oid) FROM ' INCLUDE \(.*'), ' WITH (' || array_to_string(reloptions, ', ') || ')',
			(SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace))
		FROM pg_constraint k JOIN pg_class c ON c.oid = conindid WHERE conrelid = $1 AND contype = 'p'`, c.table.OID).Scan(&rest)
	return append(indexes, index{"key", fmt.Sprintf("CREATE UNIQUE INDEX CONCURRENTLY %s ON %s (%s)%s",
		c.scaffold.Name("key"), c.table.SQL(), postgres.Idents("", append(slices.Clone(c.table.PrimaryKey()), c.Key)), rest)}), err
}

type index struct{ part, create string }
