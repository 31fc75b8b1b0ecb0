// Package plan joins a policy with the catalog. It is the one place that says which rows are due.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/move"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Rule is a policy's rule, bound to tables and to one moment.
type Rule struct {
	*policy.Rule
	Unit
	// Source is the policy which has the rule, and PolicyHash is its hash.
	Source      *policy.Policy
	PolicyHash  string
	Replication policy.Replication
	AsOf        time.Time
	// Cutoff is the moment before which a row is old. With a period for each row, it is the latest such moment.
	Cutoff time.Time
	// Tombstones has the rule's own first, and then its children's.
	Tombstones []Tombstone
	action     action
	// Targets has, in a move rule, one for each of Tables.
	Targets move.Targets
	// Writes says what the rule's action does to tables.
	Writes []Write
	// Obstacles say why the rule cannot run, each with its remedy.
	Obstacles []string
	// Fingerprint tells whether the tables are still as this plan saw them.
	Fingerprint catalog.Fingerprint

	// Ages reads the age of a root row.
	Ages age.Age

	cautions []string
	// Unreached tells of the partitions that a cascade misses, each with its remedy.
	Unreached []string
	// where is the rule's own, or empty.
	where resolve.Condition
	// reads has what each piece of its SQL reads, and studies the same for the holds.
	reads   map[*policy.Fragment]reads.Reads
	studies *holdStudies
	// conflict is a mistake that shows only beside the policy's other rules.
	conflict error
	// redactions must change the rule's rows before it copies them. A redaction spares the rows that some rules protect.
	redactions, spares []*Rule
	// readBy names a rule that would miss a hidden partition of this one's table, or is "".
	readBy string
	// omittedUnasked tells of the columns that stay out of the archive although the rule does not list them.
	omittedUnasked []string
	// above are the tables outside its units whose held rows would keep one.
	above []*catalog.Table
	// stakes are set in a rule that fires triggers.
	stakes []Stake
	// Disposable, set with stakes, are the tables from which the policy deletes rows with no copy.
	Disposable []*catalog.Table
	edges      []edge
	// position is the rule's place in the file.
	position int
	// peers are all the rules whose tables overlap this one's, in the file's order, this one included.
	peers []*Rule
	// neighbours are its peers, but for a redaction, which has none: there they are the table's redactions.
	neighbours []*Rule
	guardians  []*Rule
	// unreadable means that the due rows cannot be counted: some are hidden from the role, or a hold is broken.
	unreadable bool
	keptBy     []*catalog.Table
	// Planned are the rules that were planned with this one, in the order of a run, this one included.
	Planned []*Rule
	// named has each table that the policy names, and meanings says what its names stand for.
	named     map[uint32]bool
	meanings  ledger.Meanings
	holdRules []ledger.HoldRules
	moves     []ledger.MovedTable
	// TooManyDue is set by a preview that finds more due than max_rows or the brake allows, so that later ones do not count on the rule.
	TooManyDue bool
	// soundHolds has each ledger.HoldCondition that has been checked for this plan.
	soundHolds sync.Map
	// unowned has the counts of old rows that no rule matches, for the previews of this rule's peers.
	unowned sync.Map
	// ownership is the SQL that owned returns.
	ownership func() string
}

// Table is the rule's own table.
func (r *Rule) Table() *catalog.Table { return r.Root.Table }

// Archives reports whether rows are archived before they go.
func (r *Rule) Archives() bool { return r.Action == policy.ActionArchive }

// Build checks the whole policy against the database, and plans the chosen rules as of one moment.
// A mistake in the policy is a *policy.Error.
func Build(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, chosen []*policy.Rule, asOf time.Time) ([]*Rule, error) {
	planned, broken, err := BuildEach(ctx, pool, p, chosen, asOf)
	if err != nil {
		return nil, err
	}
	for _, rule := range p.Rules {
		if mistake, ok := errors.AsType[*policy.Error](broken[rule.Name]); ok {
			return nil, mistake
		}
	}
	return planned, nil
}

// BuildEach is Build for a run in which one rule may fail alone. It leaves out each rule that does
// not fit the database, and each chosen one whose rows such a rule might own or protect, and says why.
func BuildEach(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, chosen []*policy.Rule, asOf time.Time) (planned []*Rule, broken map[string]error, err error) {
	err = withBinder(ctx, pool, p, asOf, func(b *binder) (err error) {
		broken = map[string]error{}
		planned, err = b.build(ctx, chosen, broken)
		return err
	})
	return planned, broken, err
}

func (b *binder) build(ctx context.Context, chosen []*policy.Rule, broken map[string]error) (planned []*Rule, err error) {
	unbound, err := b.bindAll(ctx, broken)
	if err != nil {
		return nil, err
	}
	if err := b.reconcileAll(ctx); err != nil {
		return nil, err
	}
	all := b.rules
	holds, err := resolve.Holds(ctx, b.tx, b.catalog, b.past)
	if err == nil {
		holds, err = b.followRules(ctx, holds)
	}
	if err != nil {
		return nil, err
	}
	if err := b.studies.study(ctx, b.analyzer, holds); err != nil {
		return nil, err
	}
	b.edges = edgesOf(all)
	for _, choice := range chosen {
		if broken[choice.Name] != nil {
			continue
		}
		rule := all[slices.IndexFunc(all, func(r *Rule) bool { return r.Name == choice.Name })]
		mistake, err := resolve.Recover(ctx, b.tx, b.complete(ctx, rule, all, holds))
		if err != nil {
			return nil, err
		}
		if mistake != nil {
			broken[rule.Name] = mistake
			continue
		}
		blocker, err := resolve.FindBlocker(ctx, b.tx, rule.bound(), unbound, len(holds) > 0)
		if err != nil {
			return nil, err
		}
		if blocker != nil {
			broken[rule.Name] = fmt.Errorf("rule %q might own or protect some of its rows, and is broken: %s", blocker.Name, broken[blocker.Name].Error())
			continue
		}
		planned = append(planned, rule)
	}
	planned = InRunOrder(planned)
	moves, guardians := movesOf(all), guardiansAmong(all)
	for _, rule := range planned {
		rule.Planned, rule.named, rule.meanings, rule.moves = planned, b.named, b.meanings, moves
		rule.guardians = guardians
		rule.holdRules = b.holdRules
	}
	return planned, nil
}

func (r *Rule) bound() resolve.Bound {
	bound := resolve.Bound{Rule: r.Rule, Position: r.position, Tables: r.Tables, Above: r.above}
	for _, node := range r.Nodes[1:] {
		bound.Children = append(bound.Children, node.Table)
	}
	return bound
}

// bindAll binds the policy's rules that fit the database, and returns what is left of those that do not.
func (b *binder) bindAll(ctx context.Context, broken map[string]error) (unbound []resolve.Unbound, err error) {
	for i := range b.policy.Rules {
		source := &b.policy.Rules[i]
		rule, outcome := b.bind(ctx, source)
		fits := outcome == nil
		if fits {
			outcome = b.checkOwnsRows(ctx, rule)
		}
		mistake, err := resolve.Recover(ctx, b.tx, outcome)
		if err != nil {
			return nil, err
		}
		if mistake == nil {
			rule.position, rule.Source, rule.PolicyHash = i, b.policy, b.policy.Hash
			rule.Replication = b.policy.ReplicationOf(source)
			b.rules = append(b.rules, rule)
			continue
		}
		broken[source.Name] = mistake
		remnant, err := resolve.FindRemnant(ctx, b.catalog, b.policy, i)
		if err != nil {
			return nil, err
		}
		remnant.Misplaced = fits
		unbound = append(unbound, remnant)
	}
	for _, rule := range b.rules {
		rule.findPeers(b.rules)
		rule.ownership = sync.OnceValue(rule.writeOwnership)
	}
	return unbound, nil
}

// reconcileAll holds the rules against each other, also those that are not to run, since the others' guards depend on it.
func (b *binder) reconcileAll(ctx context.Context) error {
	if b.policy.Erases {
		return nil
	}
	omissions, err := b.findOmissions(ctx)
	for i := 0; err == nil && i < len(b.rules); i++ {
		rule := b.rules[i]
		rule.conflict = cmp.Or(rule.takeOmissions(omissions), b.findRedactions(rule))
		err = b.reconcile(ctx, rule)
	}
	return err
}

func (b *binder) complete(ctx context.Context, rule *Rule, all []*Rule, holds []ledger.HoldCondition) (err error) {
	if err := cmp.Or(b.relate(ctx, rule, all), rule.conflict); err != nil {
		return err
	}
	if err := b.findStakes(ctx, rule); err != nil {
		return err
	}
	rule.findObstacles()
	if err := b.checkReplication(ctx, rule); err != nil {
		return err
	}
	rule.checkLimits(holds)
	rule.acceptHolds(holds)
	// The guards know other tables by name, so renaming one of those must show too.
	watched := append(rule.otherTables(), rule.Table())
	if rule.Fingerprint, err = b.catalog.Fingerprint(ctx, watched); err != nil || len(rule.Obstacles) > 0 || rule.Targets.Missing() {
		return err
	}
	if rule.Keep.Forever || rule.KeepLast == nil && (rule.Redacts() || rule.IsLoneTable() && !rule.writesRows()) {
		return nil
	}
	// Columns that cannot be compared, or are of unlike types only show in the whole statement.
	_, err = resolve.Describe(ctx, b.tx, rule.At, "rule "+rule.Name, rule.Under(nil).Delete(rule.Whole(), nil, ParentsFirst).SQL)
	return err
}

// AsOf returns the moment that a run counts back from: the database's clock, or an earlier wish.
func AsOf(ctx context.Context, db postgres.Querier, wish time.Time) (time.Time, error) {
	var now time.Time
	if err := db.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
		return now, err
	}
	if wish.IsZero() {
		return now.UTC(), nil
	}
	if wish.After(now) {
		return now, policy.Position{}.Errorf("as-of %s lies in the future: the database's clock says %s",
			wish.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return wish.UTC().Truncate(time.Microsecond), nil
}
