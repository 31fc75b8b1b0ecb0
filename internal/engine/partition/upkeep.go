package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// AheadKind is the job that makes partitions ahead. It works alone, so any voucher that it finds is a leftover.
var AheadKind = ledger.Kind{Name: "partitions", Job: "MakePartitions", Counts: "removed rows", Alone: true}

// Task is what a run would do about one table's partitions.
type Task struct {
	Rule  *policy.Rule     `json:"-"`
	Table catalog.Relation `json:"-"`
	ahead policy.Ahead
	// Name is the table's.
	Name   string  `json:"table"`
	Events []Event `json:"events,omitempty"`
	// Obstacle says why some partitions, or all, cannot be made.
	Obstacle string `json:"obstacle,omitempty"`
}

// ObstacleText is the obstacle as a whole sentence.
func (t Task) ObstacleText() string {
	return fmt.Sprintf("partitions of %s cannot be made: %s", t.Name, t.Obstacle)
}

// Tasks lists the tables that lack partitions, and changes nothing. It looks at the chosen rules of an expanded policy, and
// at those that keep their rows forever, which no run has.
func Tasks(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, chosen func(rule string) bool) (tasks []Task, err error) {
	var own, children []Task
	// look returns only what ends the whole search.
	look := func(task *Task, read func(context.Context, pgx.Tx) error) error {
		ctx := task.Rule.In(ctx)
		err := postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error { return read(ctx, tx) })
		switch {
		case ctx.Err() != nil || postgres.IsTransient(err):
			return errors.Join(err, ctx.Err())
		case err != nil && !tenant.IsGone(ctx, pool, task.Rule.Tenant.Schema):
			task.Obstacle = postgres.Discreet(err).Error()
		}
		if task.Events != nil || task.Obstacle != "" {
			tasks = append(tasks, *task)
		}
		return nil
	}
	for i := range p.Rules {
		rule := &p.Rules[i]
		if rule.Ahead.Every.IsZero() || !rule.Keep.Forever && !chosen(rule.Name) {
			continue
		}
		err := look(&Task{Rule: rule, Name: rule.Table.String()}, func(ctx context.Context, tx pgx.Tx) error {
			found, err := tasksOf(ctx, catalog.New(tx), rule)
			if err == nil {
				own, children = append(own, found[0]), append(children, found[1:]...)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	// A table's own rule goes before one that has it as a child.
	seen := map[uint32]bool{}
	for _, task := range slices.Concat(own, children) {
		if seen[task.Table.OID] {
			continue
		}
		seen[task.Table.OID] = true
		if err := look(&task, func(ctx context.Context, tx pgx.Tx) error { return task.preview(ctx, tx, p) }); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// tasksOf has an empty task for a rule's table, and then one for each child that follows it.
func tasksOf(ctx context.Context, tables *catalog.Catalog, rule *policy.Rule) ([]Task, error) {
	root, err := resolve.Table(ctx, tables, rule.Table)
	if err != nil {
		return nil, err
	}
	var children []*catalog.Table
	if rule.Cascade {
		if children, err = tables.Cascade(ctx, root); err != nil {
			return nil, err
		}
	}
	for _, name := range rule.NamedTables()[1:] {
		child, err := resolve.Table(ctx, tables, name)
		if _, misnamed := errors.AsType[*policy.Error](err); misnamed {
			continue // the rule itself says so
		}
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	tasks := []Task{{Rule: rule, Table: root.Relation, Name: root.Display, ahead: rule.Ahead}}
	for _, child := range children {
		if ahead, follows := childsAhead(child, rule.Ahead); follows {
			tasks = append(tasks, Task{Rule: rule, Table: child.Relation, Name: child.Display, ahead: ahead})
		}
	}
	return tasks, nil
}

// childsAhead says which partitions a rule's child gets. Beside a table that goes by time, a child's integer key need not grow at all.
func childsAhead(child *catalog.Table, ahead policy.Ahead) (_ policy.Ahead, follows bool) {
	layout, unfit := LayoutOf(child)
	if unfit != nil || ahead.Every.IsZero() || !layout.Key.IsTime() && ahead.Every.IDs == 0 {
		return ahead, false
	}
	if !layout.Key.IsTime() || layout.Key.Fits(ahead.Every) != nil {
		ahead.Every = layout.usualWidth()
	}
	return ahead, true
}

func (t *Task) preview(ctx context.Context, tx pgx.Tx, p *policy.Policy) error {
	s, err := takeSurvey(ctx, tx, p, t.Table.OID, t.ahead)
	if err != nil {
		return err
	}
	steps, stuck := s.steps()
	if len(steps) == 0 && stuck == nil {
		return nil
	}
	stuck = cmp.Or(s.checkMayMake(ctx, tx, p), stuck)
	if len(steps) == 0 {
		return stuck
	}
	if first := steps[0]; first.from == s.top && first.closes() {
		// The open partition that takes its place is narrowed next.
		wanted := slices.DeleteFunc(s.wanted(), func(r Range) bool { return r.From < first.keeps.To || r.To == MaxValue })
		steps = slices.Insert(steps, 1, pack(nil, wanted)...)
	}
	pattern, err := ReadPattern(ctx, tx, t.Table, s.Key)
	if err != nil {
		return err
	}
	t.Events = nil
	for _, st := range steps {
		c, err := s.prepare(ctx, tx, pattern, st)
		if err != nil {
			return err
		}
		t.Events = append(t.Events, c.events()...)
	}
	return stuck
}

// Outcome is what a job did, and what it could not do.
type Outcome struct {
	Events    []Event
	Obstacles []string
}

// MakeAhead does the tasks. What is wrong with one table stops no other. It may be repeated.
func (o *Outcome) MakeAhead(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, at *attempt.Attempt, tasks []Task) error {
	o.Obstacles = nil
	note := func(err error, word func(string) string) error {
		if err == nil || attempt.Interrupted(err) || ctx.Err() != nil || postgres.IsTransient(err) {
			return err
		}
		why := postgres.Discreet(err).Error()
		if postgres.IsLockTimeout(err) {
			why = "other sessions kept the locks that it needs, so the next run tries again"
		}
		if !slices.Contains(o.Obstacles, word(why)) {
			o.Obstacles = append(o.Obstacles, word(why))
		}
		return nil
	}
	left := func(why string) string { return "left for the next run: " + why }
	if err := note(tidy(ctx, pool), left); err != nil {
		return err
	}
	for _, task := range tasks {
		var err error = Unfit(task.Obstacle)
		if task.Events != nil {
			m := maker{pool: pool, policy: p, at: at, Task: task, vouched: map[uint32]bool{}, tell: func(e Event) { o.Events = append(o.Events, e) }}
			err = m.makeAll(task.Rule.In(ctx))
		}
		err = note(err, func(why string) string { return Task{Name: task.Name, Obstacle: why}.ObstacleText() })
		if err != nil {
			return err
		}
	}
	return note(tidy(ctx, pool), left)
}

// leftoversSQL lists the statements that remove vouchers and their indexes, each with the table that it locks. A conversion sees to its own.
const leftoversSQL = `
	SELECT format('DROP FUNCTION IF EXISTS %s.%I CASCADE', pronamespace::regnamespace, proname), coalesce((
		SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_constraint JOIN pg_class c ON c.oid = conrelid WHERE conname = proname LIMIT 1), '')
	FROM pg_proc WHERE proname ~ '^` + voucherPrefix + `\d+$' AND pg_has_role(proowner, 'USAGE')
		AND proname::text <> ALL(SELECT '` + voucherPrefix + `' || relation FROM ebb.undo WHERE kind = '` + string(ledger.UndoConvert) + `')
	UNION ALL
	SELECT format('DROP INDEX IF EXISTS %s.%I', i.relnamespace::regnamespace, i.relname), format('%s.%I', c.relnamespace::regnamespace, c.relname)
	FROM pg_class i JOIN pg_index ON indexrelid = i.oid JOIN pg_class c ON c.oid = indrelid WHERE i.relname ~ '^` + voucherPrefix + `\d+$' AND pg_has_role(i.relowner, 'USAGE')`

// HasLeftovers reports whether a job that was cut short has left something for MakeAhead to tidy.
func HasLeftovers(ctx context.Context, db postgres.Querier) (has bool, err error) {
	err = db.QueryRow(ctx, `SELECT EXISTS (`+leftoversSQL+`) OR EXISTS (SELECT FROM ebb.undo WHERE kind = $1)`, undoValidate).Scan(&has)
	return has, err
}

func tidy(ctx context.Context, pool *pgxpool.Pool) error {
	rows, _ := pool.Query(ctx, leftoversSQL)
	leftovers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Drop, Table string }])
	for _, leftover := range leftovers {
		err = errors.Join(err, briefly(ctx, pool, leftover.Table, leftover.Drop))
	}
	return errors.Join(err, validateKeys(ctx, pool))
}
