package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

// lockedLimit bounds the one statement that the application waits for, with its own waits for locks, and lockWait each of those.
const (
	lockedLimit = 200 * time.Millisecond
	lockWait    = 100 * time.Millisecond
)

// errOvertaken means that partitions, rows or holds are no longer as the survey found them.
var errOvertaken = errors.New("the table kept changing while its partitions were being made")

// overtakenCode is the SQLSTATE by which the locked statement says the same.
const overtakenCode = "EB001"

// errReaders is retried as a lock timeout is, and readersCode is its SQLSTATE in the locked statement.
var errReaders = gaveWay("another session has a snapshot")

const (
	readersCode = "EB002"
	moveRemedy  = " (move: always under partitions accepts that)"
)

// change is a step with its names and statements.
type change struct {
	step
	layout *Layout
	// made has one for each of makes, and then the new default partition if there is one.
	made []New
	// renamed is what the source is called afterwards.
	renamed catalog.Relation
	// vouched are the partitions that are too large to be read under the lock.
	vouched []Voucher
	lifted  []incomingKey
	// keysRemain means that some incoming key could not be lifted.
	keysRemain bool
	// amidReaders lets rows move although another session has a snapshot.
	amidReaders bool
}

func (l *Layout) prepare(ctx context.Context, db postgres.Querier, pattern *Pattern, st step) (c change, err error) {
	c = change{step: st, layout: l}
	if st.from != nil {
		c.renamed = st.from.Relation
	}
	if st.closes() && st.from.named == "" {
		if c.renamed, err = pattern.Name(ctx, db, *st.keeps); err != nil {
			return c, err
		}
	}
	for _, r := range st.makes {
		made, err := pattern.Make(ctx, db, r)
		if err != nil {
			return c, err
		}
		c.made = append(c.made, made)
	}
	if st.replacesDefault() {
		made, err := pattern.MakeDefault(ctx, db)
		if err != nil {
			return c, err
		}
		c.made = append(c.made, made)
	}
	return c, nil
}

// handsNameOn reports whether the last new partition takes the source's name along with its role.
func (c change) handsNameOn() bool {
	return c.closes() && c.from.named == "" && c.from.Schema == c.layout.Table.Schema
}

// Event is one thing that befalls a table's partitions.
type Event struct {
	Partition string `json:"partition"`
	// Bound is as SQL spells it.
	Bound string `json:"bound"`
	// Was is the name under which the partition had its rows already, or "" for a new one.
	Was string `json:"was,omitempty"`
	// Rows are moved into it.
	Rows int64 `json:"rows,omitempty"`
}

// Text words the event with a verb such as "made".
func (e Event) Text(verb string) string {
	text := fmt.Sprintf("%s partition %s %s", verb, e.Partition, e.Bound)
	if e.Was != "" {
		return text + " out of " + e.Was + ", with its rows"
	}
	if e.Rows > 0 {
		return text + ", with " + human.Counted(e.Rows, "row") + " moved into it"
	}
	return text
}

func (c change) events() (events []Event) {
	if c.closes() {
		events = append(events, Event{Partition: c.renamed.Display, Bound: c.layout.Key.Bound(*c.keeps), Was: c.from.Display})
	}
	for i, made := range c.made {
		event := Event{Partition: made.Display, Bound: "DEFAULT", Rows: c.moves}
		if i < len(c.makes) {
			event.Bound = c.layout.Key.Bound(c.makes[i])
			if c.from != nil {
				event.Rows = c.from.rowsIn(c.makes[i])
			}
		}
		if c.handsNameOn() {
			event.Partition = c.from.Display
		}
		events = append(events, event)
	}
	return events
}

// leaving is true of the source's rows that belong in the i-th new partition, once the earlier ones have theirs.
func (c change) leaving(i int) string {
	if i < len(c.makes) {
		return c.layout.Key.Within(c.makes[i])
	}
	return c.layout.Key.Outside(*c.keeps)
}

// locked lists the statements during which the application waits.
func (c change) locked() (all []string) {
	parent := c.layout.Table.Relation
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	if c.from != nil {
		// Under a weaker lock, an insert could choose the source by its old bound, and then fail.
		add("LOCK TABLE ONLY %s, ONLY %s IN ACCESS EXCLUSIVE MODE", parent.SQL(), c.from.SQL())
		all = append(all, c.checkRows())
	}
	for _, key := range c.lifted {
		all = append(all, key.drop())
	}
	// Once it is detached, the source has none of its table's triggers, incoming keys or publications.
	detaches := c.keeps != nil || c.moves > 0
	if detaches {
		add("ALTER TABLE %s DETACH PARTITION %s", parent.SQL(), c.from.SQL())
	}
	for i := 0; c.moves > 0 && i < len(c.made); i++ {
		add("WITH gone AS (DELETE FROM %s WHERE %s RETURNING %s) INSERT INTO %s (%[3]s) TABLE gone", c.from.SQL(), c.leaving(i), c.storedColumns(), c.made[i].SQL())
	}
	for _, voucher := range c.vouched {
		if c.keeps != nil && voucher.Table.OID == c.from.OID {
			all = append(all, voucher.Vouch(*c.keeps))
		} else {
			all = append(all, voucher.vouchDefault())
		}
	}
	if c.keeps != nil {
		all = append(all, AttachSQL(parent, c.from.Relation, c.layout.Key.Bound(*c.keeps)))
	}
	for _, made := range c.made {
		all = append(all, made.Attach...)
	}
	if detaches && c.keeps == nil {
		all = append(all, AttachSQL(parent, c.from.Relation, "DEFAULT"))
	}
	for _, voucher := range c.vouched {
		all = append(all, voucher.Release())
	}
	for _, key := range c.lifted {
		all = append(all, key.add()...)
	}
	if c.from != nil && c.renamed.Name != c.from.Name {
		add("ALTER TABLE %s RENAME TO %s", c.from.SQL(), postgres.Ident(c.renamed.Name))
	}
	if c.handsNameOn() {
		add("ALTER TABLE %s RENAME TO %s", c.made[len(c.made)-1].SQL(), postgres.Ident(c.from.Name))
	}
	if c.moves > 0 && !c.amidReaders {
		// Nothing tells whether a snapshot outlasts its statement, so even one that waits for this lock counts.
		// The commit must follow at once, and a move that a crash takes back is made again.
		all = append(all, "SET LOCAL synchronous_commit = off", postgres.RaiseIfAnySnapshot(readersCode))
	}
	return all
}

// checkRows fails if more rows would have to leave the source than may. A voucher is only as good as this check.
func (c change) checkRows() string {
	var tests []string
	for i := range c.made {
		tests = append(tests, c.leaving(i))
	}
	most := 0
	if c.moves > 0 {
		most = 2 * movedAtOnce // some may have come since the survey
	}
	return fmt.Sprintf(`IF pg_relation_size(%d::oid) > 0 THEN
		SET LOCAL enable_seqscan = off;
		IF EXISTS (SELECT FROM %s WHERE (%s) OFFSET %d) THEN RAISE SQLSTATE '%s'; END IF;
		SET LOCAL enable_seqscan = on;
	END IF`, c.from.OID, c.from.SQL(), strings.Join(tests, ") OR ("), most, overtakenCode)
}

func (c change) storedColumns() string {
	var names []string
	for _, column := range c.layout.Table.Columns {
		if !column.Generated {
			names = append(names, column.Name)
		}
	}
	return postgres.Idents("", names)
}

// checkUnchanged keeps other changes to the table's definition out from here on, and new holds too.
func (c change) checkUnchanged(ctx context.Context, tx pgx.Tx) error {
	table := c.layout.Table
	if c.moves > 0 || c.closes() && c.from.named == "" {
		holds, err := ledger.LockHolds(ctx, tx)
		if err != nil {
			return err
		}
		if holdNaming(holds, c.from.Relation) != "" {
			return errOvertaken
		}
	}
	tables := []string{table.SQL()}
	if c.from != nil {
		tables = append(tables, c.from.SQL())
	}
	if c.layout.fallback != nil {
		tables = append(tables, c.layout.fallback.SQL())
	}
	if err := postgres.KeepVacuumOut(ctx, tx, tables...); err != nil {
		return err
	}
	now, err := readLayout(ctx, tx, table.OID)
	if err == nil && (!now.sameAs(c.layout) || !slices.Equal(now.Table.Columns, table.Columns)) {
		return errOvertaken
	}
	return err
}

// commit makes the new tables, and then sends all that needs a strong lock in one message with the COMMIT.
// So the server frees the locks within lockedLimit, whatever becomes of this process.
func (c change) commit(ctx context.Context, tx pgx.Tx) error {
	for _, made := range c.made {
		if _, err := tx.Exec(ctx, strings.Join(made.Create, ";")); err != nil {
			return err
		}
	}
	return commitBriefly(ctx, tx, c.locked()...)
}

func commitBriefly(ctx context.Context, tx pgx.Tx, statements ...string) error {
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		SELECT set_config('lock_timeout', least(%d, setting::int)::text, true) FROM pg_settings WHERE name = 'lock_timeout';
		SET LOCAL statement_timeout = %d; %s; SET LOCAL statement_timeout = 0; COMMIT AND CHAIN`,
		lockWait.Milliseconds(), lockedLimit.Milliseconds(), postgres.Block(statements...)))
	switch {
	case postgres.Code(err) == overtakenCode:
		return errOvertaken
	case postgres.Code(err) == readersCode:
		return errReaders
	case postgres.IsStatementTimeout(err) && ctx.Err() == nil:
		return gaveWay("it took longer than the application may wait")
	}
	return err
}

// gaveWay is retried as a lock timeout is.
func gaveWay(why string) error {
	return &pgconn.PgError{Severity: "ERROR", Code: pgerrcode.LockNotAvailable, Message: why}
}
