package replace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// errChanged has the swap tried again, with the definition as it is now.
const errChanged = Setback("something that depends on the table changed while the swap waited for its locks")

// Run runs statements in one round trip.
func Run(ctx context.Context, tx pgx.Tx, statements ...string) error {
	_, err := tx.Exec(ctx, strings.Join(statements, ";\n"))
	return err
}

// Locks stop the application on the views, the tables and their neighbours. Writers take them in either order, so the tries take turns.
func (d *Definition) Locks(try int) []string {
	var tables []string
	for _, table := range d.Tables {
		tables = append(tables, fmt.Sprintf("LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE", table.SQL()))
	}
	if tables = append(tables, d.at(lockNeighbours)...); try%2 == 1 {
		slices.Reverse(tables)
	}
	if try%4 >= 2 {
		return append(tables, d.at(lockViews)...)
	}
	return append(d.at(lockViews), tables...)
}

// Lock begins the swap, in the READ COMMITTED transaction that read the definition. That must have the hold lock, and
// SHARE UPDATE EXCLUSIVE on the tables, and the twins must exist. The application waits from here on.
func (d *Definition) Lock(ctx context.Context, tx pgx.Tx, try int) error {
	calmed := d.at(calm)
	for _, table := range d.Tables {
		twin := d.Scaffold(table).SQL("twin")
		if err := ledger.FollowReplacement(ctx, tx, table.OID, twin, d.partitioning().First); err != nil {
			return err
		}
		calmed = append(calmed, twin)
	}
	if err := postgres.LockBriefly(ctx, tx, calmed, d.Locks(try)); err != nil {
		return err
	}
	// A table that this role may refer to, but not lock, is still to come.
	if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = 50"); err != nil {
		return err
	}
	// No weaker lock keeps a view or a grant from changing.
	for slot, table := range d.Tables {
		now, err := d.describe(ctx, tx, table.OID, d.oids())
		if err != nil {
			return err
		}
		if !slices.Equal(now, d.before[slot]) {
			return errChanged
		}
	}
	return nil
}

// Exchange lists the swap's statements. Those of retire run once the twins have the tables' names. They must attach an old
// table that stays. Dropping the others there and then frees their names and keys; PostgreSQL unlinks the files after it lets go of the locks.
func (d *Definition) Exchange(retire ...string) []string {
	var renames, dropped []string
	for _, table := range d.Tables {
		s := d.Scaffold(table)
		aside := s.Name("old")
		if d.Partitioning != nil {
			aside = d.Partitioning.First
		} else {
			dropped = append(dropped, s.SQL("old"))
		}
		renames = append(renames, fmt.Sprintf("ALTER TABLE %s RENAME TO %s", table.SQL(), postgres.Ident(aside)),
			fmt.Sprintf("ALTER TABLE %s RENAME TO %s", s.SQL("twin"), postgres.Ident(table.Name)))
	}
	if dropped != nil {
		retire = append(slices.Clone(retire), "DROP TABLE "+strings.Join(dropped, ", "))
	}
	return slices.Concat(d.at(release), renames, d.at(repoint), retire, d.at(finish))
}

// Swap follows Lock. It runs Exchange, and fails with Differs unless each new table is the old one's equal.
func (d *Definition) Swap(ctx context.Context, tx pgx.Tx, retire ...string) error {
	resume, err := d.freezeSequences(ctx, tx)
	if err != nil {
		return err
	}
	if err := Run(ctx, tx, append(d.Exchange(retire...), resume...)...); err != nil {
		return err
	}
	var names []string
	for _, table := range d.Tables {
		names = append(names, table.SQL())
	}
	var successors []uint32
	if err := tx.QueryRow(ctx, `SELECT $1::text[]::regclass[]::oid[]`, names).Scan(&successors); err != nil {
		return err
	}
	for slot, table := range d.Tables {
		after, err := d.describe(ctx, tx, successors[slot], successors)
		if err != nil {
			return err
		}
		if part := difference(d.before[slot], after); part != "" {
			return Differs{table.Display, part}
		}
		if err := ledger.FinishReplacement(ctx, tx, table.OID, successors[slot]); err != nil {
			return err
		}
	}
	return nil
}

// freezeSequences keeps the identity sequences where they stand, and returns the statements that set their successors there.
func (d *Definition) freezeSequences(ctx context.Context, tx pgx.Tx) (resume []string, err error) {
	rows, _ := tx.Query(ctx, `
		SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname), q.seqincrement
		FROM pg_depend d JOIN pg_sequence q ON q.seqrelid = d.objid JOIN pg_class c ON c.oid = d.objid
		WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY($1::oid[]) AND d.deptype = 'i'`, d.oids())
	sequences, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name      string
		Increment int64
	}])
	for i := 0; err == nil && i < len(sequences); i++ {
		var last int64
		var called bool
		q := sequences[i]
		// An ALTER that changes nothing is the only way to lock a sequence.
		if _, err = tx.Exec(ctx, fmt.Sprintf("ALTER SEQUENCE %s INCREMENT BY %d", q.Name, q.Increment)); err == nil {
			err = tx.QueryRow(ctx, "SELECT last_value, is_called FROM "+q.Name).Scan(&last, &called)
		}
		resume = append(resume, fmt.Sprintf("SELECT setval(%s, %d, %t)", postgres.Literal(q.Name), last, called))
	}
	return resume, err
}
