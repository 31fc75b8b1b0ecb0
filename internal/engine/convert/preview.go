package convert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Preview is what a conversion would do now.
type Preview struct {
	Table      string      `json:"table"`
	Partitions []Partition `json:"partitions"`
	// Default is the partition for rows whose own has been dropped. A key with a sequence needs none.
	Default string `json:"default,omitempty"`
	Steps   []Step `json:"steps"`
	// MustKnow is what changes for the application.
	MustKnow []string `json:"must_know"`
}

// Step is some statements, and the strongest lock under which they run.
type Step struct {
	Does       string   `json:"does"`
	Lock       string   `json:"lock"`
	Statements []string `json:"statements"`
}

const letsAllIn = "SHARE UPDATE EXCLUSIVE, which stops no reader and no writer"

// Check only reads. What rules the conversion out is a *policy.Error.
func Check(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, request ledger.ReshapeRequest) (preview Preview, err error) {
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		c, err := bind(ctx, tx, p, request, 0)
		if err == nil {
			preview, err = c.preview(ctx, tx)
		}
		return err
	})
	return preview, err
}

func (c *conversion) preview(ctx context.Context, tx pgx.Tx) (none Preview, _ error) {
	top, err := c.highest(ctx, tx, partition.MinValue)
	if err != nil {
		return none, err
	}
	indexes, err := c.createIndexes(ctx, tx, top)
	if err != nil {
		return none, err
	}
	l, err := c.layOut(ctx, tx, top)
	if err != nil {
		return none, err
	}
	d, err := c.replacement.Read(ctx, tx)
	if err != nil {
		return none, err
	}
	var builds []string
	for _, each := range indexes {
		builds = append(builds, each.create)
	}
	steps := []Step{
		{"index the table", letsAllIn, builds},
		{"add a check that accepts every row", "ACCESS EXCLUSIVE, for a moment", c.voucher.Add()},
		{"validate it, which reads the table", letsAllIn, []string{c.voucher.Validate()}},
		{"make the new table beside the old one", letsAllIn, slices.Concat(d.Preparation(), l.create)},
		{
			"swap them, in the same transaction", "ACCESS EXCLUSIVE, for a moment, also on its views and on the tables at the other end of its keys",
			slices.Concat(d.Locks(0), []string{c.outgrownSQL(l)}, d.Exchange(l.attach...)),
		},
		{"validate the keys that refer to it, and analyze it", letsAllIn, append(d.Validations(), "ANALYZE "+c.table.SQL())},
	}
	steps = slices.DeleteFunc(steps, func(s Step) bool { return len(s.Statements) == 0 })
	return Preview{c.table.Display, l.partitions, l.fallback, steps, c.mustKnow(l, d.Exchange())}, nil
}

func (c *conversion) mustKnow(l *layout, swap []string) (facts []string) {
	does := func(words string) bool {
		return slices.ContainsFunc(swap, func(sql string) bool { return strings.Contains(sql, words) })
	}
	if key := strings.Join(c.table.PrimaryKey(), ", "); c.widens() {
		facts = append(facts, fmt.Sprintf("The primary key becomes (%[1]s, %[2]s). Nothing keeps (%[1]s) unique any longer, ON CONFLICT (%[1]s) fails, and no foreign key can refer to it.", key, c.Key))
	}
	facts = append(facts,
		fmt.Sprintf("A query with no condition on %s looks into every partition.", c.Key),
		fmt.Sprintf("An UPDATE that takes %s across a boundary deletes and inserts the row: it fires those triggers, and fails another writer who waits for the row.", c.Key),
		"Grants stay with the table, and its partitions have none. A role that reads them by name, as pg_dump and ebb run do, must own the table or get grants on them; pg_read_all_data will do for a dump.",
		"A duplicate key is reported under the name of a partition's index. ON CONFLICT ON CONSTRAINT keeps its names.",
		"ONLY finds no rows in it, ctid is unique only within a partition, and INSERT cannot return xmin or xmax.",
		"COPY of the table needs a SELECT, CREATE INDEX CONCURRENTLY works on each partition alone, and a new unique index must have the key.")
	if l.fallback == "" {
		facts = append(facts, fmt.Sprintf("Once a partition has been dropped, an INSERT that gives its own %s from that range is refused.", c.Key))
	}
	if does("DROP IDENTITY") {
		facts = append(facts, "Its identity sequence is made anew, where it stood. A direct nextval or currval on it fails if it coincides with the swap.")
	}
	if does("publish_via_partition_root") {
		facts = append(facts, "Its publication gets publish_via_partition_root, so that subscribers go on seeing one table.")
	}
	return facts
}
