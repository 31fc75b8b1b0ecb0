package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// binder finds the tables and columns that a policy names.
type binder struct {
	tx       pgx.Tx
	catalog  *catalog.Catalog
	analyzer *reads.Analyzer
	policy   *policy.Policy
	asOf     time.Time
	// rules are those that fit the database, in the file's order.
	rules []*Rule
	// readings is nil until allReadings is asked.
	readings *[]reading
	studies  *holdStudies
	// edges are the ties between parents and children in all of the policy's rules.
	edges []edge
	// named has each table that the policy names, and meanings says what its names stand for.
	named    map[uint32]bool
	meanings ledger.Meanings
	past     ledger.Past
	// holdRules has the holds whose rules have changed.
	holdRules []ledger.HoldRules
}

// withBinder runs work in one snapshot of the catalog.
func withBinder(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, asOf time.Time, work func(*binder) error) error {
	return postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, pool, postgres.CatalogTimeout, func(tx pgx.Tx) (err error) {
			b := &binder{tx: tx, catalog: catalog.New(tx), policy: p, asOf: asOf, named: map[uint32]bool{}, meanings: ledger.Meanings{}, studies: &holdStudies{}}
			b.analyzer = reads.New(tx, b.catalog)
			if b.past, err = ledger.ReadPast(ctx, tx); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, resolve.Savepoint); err != nil {
				return err
			}
			return work(b)
		})
	})
}

func (b *binder) bind(ctx context.Context, source *policy.Rule) (*Rule, error) {
	table, err := b.table(ctx, source.Table)
	if err != nil {
		return nil, err
	}
	rule := &Rule{action: actionOf(source), Rule: source, AsOf: b.asOf, Cutoff: source.Keep.Period.Before(b.asOf), studies: b.studies}
	rule.Root = rule.addNode(table, nil, nil)
	if source.Where != nil {
		rule.where = resolve.ConditionOn(table, source.Where.SQL)
	}
	if err := b.bindUnit(ctx, rule); err != nil {
		return nil, err
	}
	if err := rule.checkOmittedNames(); err != nil {
		return nil, err
	}
	if !source.Keep.Forever {
		rule.Writes = rule.action.writes(rule)
	}
	for _, name := range source.KeptBy {
		expected, err := b.table(ctx, name)
		if mistake, ok := errors.AsType[*policy.Error](err); ok {
			mistake.Message = "kept_by: " + mistake.Message
		}
		if err != nil {
			return nil, err
		}
		rule.keptBy = append(rule.keptBy, expected)
	}
	if table.Members[0].RowSecurity {
		return rule, b.analyse(ctx, rule) // no statement on the table even parses; findObstacles says why
	}
	if err := b.checkFragments(ctx, rule); err != nil {
		return nil, err
	}
	if err := b.checkSubqueries(ctx, rule); err != nil {
		return nil, err
	}
	if !source.Keep.Forever {
		rule.Ages, err = b.bindAge(ctx, rule)
	}
	if err == nil {
		err = rule.action.bindSQL(ctx, b, rule)
	}
	if err := cmp.Or(err, rule.checkKeepLast()); err != nil {
		return nil, err
	}
	return rule, b.analyse(ctx, rule)
}

// bindUnit finds all the tables that removing a unit changes.
func (b *binder) bindUnit(ctx context.Context, rule *Rule) (err error) {
	if err := b.bindChildren(ctx, rule, rule.Root, rule.Children); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *Rule) error{b.bindCascade, b.bindUnlinks, b.bindTombstones} {
		if err := step(ctx, rule); err != nil {
			return err
		}
	}
	for _, node := range rule.Nodes {
		if err := b.bindFilter(ctx, rule, node); err != nil {
			return err
		}
	}
	return rule.action.bindTables(ctx, b, rule)
}

func (b *binder) table(ctx context.Context, name policy.TableName) (*catalog.Table, error) {
	table, err := resolve.Table(ctx, b.catalog, name)
	if err != nil {
		return nil, err
	}
	if table.Schema == "ebb" {
		return nil, name.At.Errorf("%s is part of ebb's own ledger: name one of your tables", table)
	}
	return table, b.checkTableMeaning(ctx, name, table)
}

func checkPairs(pairs []policy.ColumnPair, own, source *catalog.Table) error {
	for _, pair := range pairs {
		if _, err := resolve.Column(own, pair.Own); err != nil {
			return err
		}
		if _, err := resolve.Column(source, pair.Source); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unit) addNode(table *catalog.Table, parent *Node, join catalog.Link) *Node {
	slot := slices.Index(u.Tables, table)
	if slot < 0 {
		slot = len(u.Tables)
		u.Tables = append(u.Tables, table)
	}
	node := &Node{Table: table, Parent: parent, Slot: slot, number: len(u.Nodes), link: join}
	u.Nodes = append(u.Nodes, node)
	if parent != nil {
		parent.Children = append(parent.Children, node)
	}
	return node
}

func (b *binder) bindChildren(ctx context.Context, rule *Rule, parent *Node, children []policy.Child) error {
	for _, child := range children {
		table, err := b.table(ctx, child.Table)
		if err != nil {
			return err
		}
		for _, other := range rule.Tables {
			if other != table && other.Overlaps(table.OID) {
				return child.Table.At.Errorf("%s and %s share rows: name the same one of the two throughout the rule", table, other)
			}
		}
		join, err := FindLink(child, table, parent.Table)
		if err != nil {
			return err
		}
		node := rule.addNode(table, parent, join)
		node.omit, node.filter, node.tombstone = child.Omit, child.Where, child.Tombstone
		if err := b.bindChildren(ctx, rule, node, child.Children); err != nil {
			return err
		}
	}
	return nil
}

// FindLink joins a child to its parent, by its join or else by the only foreign key.
func FindLink(child policy.Child, table, parent *catalog.Table) (catalog.Link, error) {
	var keys []catalog.Link
	for _, key := range parent.Inbound {
		if candidate := key.Link(); table.Overlaps(key.From) && !slices.ContainsFunc(keys, candidate.Equals) {
			keys = append(keys, candidate)
		}
	}
	const remedy = "say which columns match with join: {child_column: parent_column}"
	switch {
	case len(child.Join) > 0:
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) == 0:
		return nil, child.Table.At.Errorf("%s has no foreign key to %s: %s", table, parent, remedy)
	default:
		return nil, child.Table.At.Errorf("%s has %d foreign keys to %s: %s", table, len(keys), parent, remedy)
	}
	var join catalog.Link
	for _, pair := range child.Join {
		join = append(join, catalog.Match{Child: pair.Own.Name, Parent: pair.Source.Name, Operator: "="})
	}
	if i := slices.IndexFunc(keys, join.Equals); i >= 0 {
		return keys[i], nil
	}
	return join, checkPairs(child.Join, table, parent)
}

func (b *binder) checkFragments(ctx context.Context, rule *Rule) error {
	for _, field := range rule.Search {
		if _, err := resolve.TypeOf(ctx, b.tx, rule.Table(), "search field "+field.Name, field.Value); err != nil {
			return err
		}
	}
	if rule.Where != nil {
		if err := resolve.CheckCondition(ctx, b.tx, rule.Table(), "where", *rule.Where); err != nil {
			return err
		}
	}
	for _, t := range rule.Tombstones {
		if t.Where == nil {
			continue
		}
		if err := resolve.CheckCondition(ctx, b.tx, t.Of, "the tombstone's where", *t.Where); err != nil {
			return err
		}
	}
	if rule.Unless != nil {
		return resolve.CheckCondition(ctx, b.tx, rule.Table(), "unless", *rule.Unless)
	}
	return nil
}
