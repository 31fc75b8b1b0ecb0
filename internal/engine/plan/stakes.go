package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Stake is some rows of a table that the triggers in a rule's transactions must leave as they are.
type Stake struct {
	Table *catalog.Table
	// Rows picks them, and knows the table by its name. It is "" for all.
	Rows string
	// Stay means that none may go, and Closed that no other may join them. Columns must keep their values.
	Stay, Closed bool
	Columns      []string
	// Deciding means that Columns may change, so long as each of the rows is still one of them.
	Deciding bool
	// Copied means that the rule itself removes such rows, and keeps a copy of each. So no other may go.
	Copied bool
	// Why goes on from "rows of the table", and Remedy says what to do besides changing the trigger.
	Why, Remedy string
}

const asChildren = "if such rows belong to this rule's units, list the table among its children, and they will keep those"

// findStakes lists what the policy has at stake beside a rule's triggers.
func (b *binder) findStakes(ctx context.Context, rule *Rule) error {
	if !rule.FiresTriggers() {
		return nil
	}
	var counts bool
	if err := b.tx.QueryRow(ctx, `SELECT current_setting('track_counts')::bool`).Scan(&counts); err != nil {
		return err
	}
	if !counts {
		rule.obstacle("triggers run in the rule's transactions, and with track_counts off ebb cannot see what they change: turn track_counts on")
	}
	for slot, table := range rule.Tables {
		if rule.Action.Preserves() || rule.KeepsUndo() {
			rule.stakes = append(rule.stakes, Stake{Table: table, Stay: true, Copied: true, Why: fmt.Sprintf("that this rule is to %s", rule.copyVerb())})
		}
		if rule.Targets != nil && rule.Targets[slot].Table != nil {
			rule.stakes = append(rule.stakes, Stake{Table: rule.Targets[slot].Table, Stay: true, Copied: true, Why: "that this rule has moved"})
		}
	}
	for _, other := range b.rules {
		rule.stakes = append(rule.stakes, other.keptRows()...)
		if other.Action == policy.ActionDelete && other.Where == nil && !other.KeepsUndo() && !other.Keep.Forever {
			rule.Disposable = append(rule.Disposable, other.Tables...)
		}
	}
	if b.policy.Erases {
		return nil
	}
	for _, other := range b.outsiders() {
		kept, err := b.keptByOutsider(ctx, other)
		if err != nil {
			return err
		}
		rule.stakes = append(rule.stakes, kept...)
	}
	readings, err := b.allReadings(ctx)
	for _, x := range readings {
		// What the rule itself changes has passed checkChange.
		columns := slices.DeleteFunc(slices.Clone(x.columns), func(column string) bool { return slices.Contains(rule.changedIn(x.table), column) })
		if len(columns) == 0 || b.mayChange(rule, x) {
			continue
		}
		stake := Stake{Table: x.table, Columns: columns, Why: fmt.Sprintf("by which %s decides", x)}
		switch {
		case x.purpose == chooses:
			stake.Remedy = fmt.Sprintf("if that is meant, add after: [%s] to rule %q", rule.WrittenName(), rule.notAwaiting(x).WrittenName())
			if age := x.rule.Age.Column; age != nil && slices.Contains(columns, age.Name) {
				stake.Remedy += ", whose period then starts anew for each row that the trigger touches"
			}
		case x.purpose == protects && x.ownRow && x.bound != nil && x.table.PrimaryKey() != nil:
			stake.Rows, stake.Deciding = cond.OrTrue(x.bound.protection(x.bound.Alias(), x.table, x.rule.Keep.Forever)), true
		}
		rule.stakes = append(rule.stakes, stake)
	}
	return err
}

// keptRows lists the rows that the rule is to keep, archive or move.
func (r *Rule) keptRows() (stakes []Stake) {
	if r.Redacts() || !keepsRows(r.Rule) {
		return nil
	}
	all := r.Keep.Forever || r.Action.Preserves()
	stakes = append(stakes, keptStake(r.Rule, r.Table(), r.protection(r.Alias(), r.Table(), all)))
	for _, node := range r.Nodes[1:] {
		if r.Action.Preserves() {
			stakes = append(stakes, keptStake(r.Rule, node.Table, r.InDueUnit(postgres.Ident(node.Table.Name), node.Table, cond.OrTrue(r.owned()))))
		}
	}
	return stakes
}

func keepsRows(rule *policy.Rule) bool {
	return rule.Keep.Forever || rule.Action.Preserves() || rule.Unless != nil
}

func keptStake(rule *policy.Rule, table *catalog.Table, rows string) Stake {
	verb := "keep"
	if rule.Action.Preserves() && !rule.Keep.Forever {
		verb = string(rule.Action)
	}
	return Stake{
		Table: table, Rows: rows, Stay: true, Why: fmt.Sprintf("that rule %q is to %s", rule.Name, verb),
		Remedy: asChildren,
	}
}

// keptByOutsider takes all the rows of an outsider's table for kept, since its SQL may not run here.
func (b *binder) keptByOutsider(ctx context.Context, rule *policy.Rule) (stakes []Stake, err error) {
	if rule.Redacts() || !keepsRows(rule) {
		return nil, nil
	}
	schemas := []string{rule.Table.Schema}
	if rule.Schemas != nil {
		rows, _ := b.tx.Query(ctx, `SELECT nspname::text FROM pg_namespace WHERE nspname::text ~ $1`, b.policy.SchemasOf(rule))
		if schemas, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	}
	for _, schema := range schemas {
		table, err := b.findIfAny(ctx, policy.TableName{Schema: schema, Name: rule.Table.Name}, rule)
		if err != nil {
			return nil, err
		}
		if table != nil {
			stakes = append(stakes, keptStake(rule, table, ""))
		}
	}
	return stakes, nil
}

// Stakes adds the holds' stakes to the policy's. It needs holds that have passed CheckHolds.
func (q *Query) Stakes() []Stake {
	if !q.FiresTriggers() {
		return nil
	}
	var stakes []Stake
	for _, group := range resolve.GroupHolds(q.allHolds) {
		stakes = append(stakes, q.heldRows(group)...)
	}
	for _, hold := range q.allHolds {
		held, _ := q.studies.of(hold)
		if hold.Broken != "" && held.Table != nil {
			stakes = append(stakes, Stake{Table: held.Table, Stay: true, Columns: held.ColumnNames(), Why: fmt.Sprintf("that the broken hold %q may keep", hold.Name)})
		}
		for _, source := range held.Sources {
			var terms []string
			for _, term := range source.Filter {
				terms = append(terms, term.SQL)
			}
			stakes = append(stakes, Stake{
				Table: source.Table, Rows: cond.Alone(postgres.Ident(source.Table.Name), reads.FilterAlias, cond.OrTrue(cond.And(terms...))),
				Stay: true, Closed: true, Columns: source.Columns, Why: fmt.Sprintf("that hold %q reads", hold.Name), Remedy: DeferralRemedy,
			})
		}
	}
	return append(stakes, q.stakes...)
}

// heldRows lists the rows that some holds on one table keep: their own, and those below them.
func (q *Query) heldRows(group []ledger.HoldCondition) []Stake {
	merged, why := q.mergeHolds(group), "that are under a hold"
	if len(group) == 1 {
		why = fmt.Sprintf("that hold %q keeps", merged.Name)
	}
	held, _ := q.studies.of(group[0])
	own := Stake{Table: held.Table, Stay: true, Columns: held.ColumnNames(), Why: why, Remedy: asChildren}
	own.Rows = cond.About(postgres.Ident(own.Table.Name), own.Table, merged.Table, merged.Alias, merged.Where)
	stakes := []Stake{own}
	for _, e := range q.edges {
		for _, way := range ancestriesOf(&Node{Table: e.node.Table}, q.edges) {
			if way[0] == e.node && way.top().Overlaps(merged.Table) {
				below := own
				below.Table, below.Rows = e.node.Table, way.held(postgres.Ident(e.node.Table.Name), e.node.Table, merged)
				below.Columns = e.node.Table.ColumnNames()
				stakes = append(stakes, below)
			}
		}
	}
	return stakes
}
