package plan

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// checkMeanings refuses a table's name, or SQL with a subquery, that means something else than in
// earlier runs although its text is the same. A column that a subquery's table has lost, for one,
// quietly resolves to the outer table's.
func (b *binder) checkMeanings(ctx context.Context, text string, now resolve.Meanings, at policy.Position, remedy string) error {
	key := fmt.Sprintf("%.8x", sha256.Sum256([]byte(b.past.SearchPath+"\x00"+text)))
	why, err := now.WhyChanged(ctx, b.tx, b.past.Meanings[key])
	if err != nil {
		return err
	}
	if why != "" {
		return at.Errorf("since the last run, %s: %s", why, remedy)
	}
	b.meanings[key] = now
	return nil
}

func (b *binder) checkTableMeaning(ctx context.Context, name policy.TableName, table *catalog.Table) error {
	b.named[table.OID] = true
	if name.Schema != "" {
		return nil
	}
	return b.checkMeanings(ctx, name.Name, resolve.MeaningOfTable(name, table), name.At, "write its schema")
}

func (b *binder) checkSubqueries(ctx context.Context, rule *Rule) error {
	if rule.Origin != "" {
		return nil // a store's SQL changes with its migrations
	}
	for _, fragment := range rule.Fragments() {
		if err := b.checkSubquery(ctx, rule.Table(), *fragment); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) checkSubquery(ctx context.Context, table *catalog.Table, fragment policy.Fragment) error {
	if !reads.NamesTable(fragment.SQL) {
		return nil
	}
	now, err := resolve.MeaningsOf(ctx, b.tx, table, fragment.SQL, false)
	if err != nil {
		return err
	}
	return b.checkMeanings(ctx, table.Name+"\x00"+fragment.SQL, now, fragment.At, "write the table before each column, and the schema before each table")
}

// Meanings says what the names in the whole policy stood for when this rule was planned, for a run to record.
func (r *Rule) Meanings() ledger.Meanings { return r.meanings }
