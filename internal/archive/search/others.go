package search

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// OtherRules says which other rules have archived rows of a rule's table in the query's period, since a
// query reads one rule only and a rule may have been renamed.
func (r *Reader) OtherRules(ctx context.Context, q Query) (notes []string, err error) {
	if q.Run != 0 {
		return nil, nil // an undo goes through the run's rules itself
	}
	keys, err := r.Store.List(ctx, format.ManifestsFolder)
	if err != nil {
		return nil, err
	}
	rule, rules := r.policy.Rule(q.Rule), []string{q.Rule}
	for _, key := range keys {
		name := path.Base(path.Dir(key))
		other := r.policy.Rule(name)
		elsewhere := rule != nil && other != nil && other.Table.Name != rule.Table.Name
		if matched, _ := path.Match(format.ManifestKey("*", "*"), key); matched && !elsewhere && !slices.Contains(rules, name) {
			rules = append(rules, name)
		}
	}
	if len(rules) == 1 {
		return nil, nil
	}
	found, err := r.Indexed().Survey(ctx, rules...)
	if err != nil {
		return nil, err
	}
	database, table, err := r.tableOf(ctx, rule)
	if err != nil {
		return nil, err
	}
	var own []*Segment
	for _, s := range found.Segments {
		if s.Rule == q.Rule && !slices.ContainsFunc(own, func(o *Segment) bool { return s.sameRelation(o) && s.Tables[0].Name == o.Tables[0].Name }) {
			own = append(own, s)
		}
	}
	for _, s := range found.Segments {
		root := s.Tables[0]
		named := rule != nil && rule.Table.MayMean(root.Schema, root.Name)
		renamed := table != 0 && root.OID == table && s.Database == database
		if s.Rule == q.Rule || s.Undo || !q.overlaps(s.Manifest) || !named && !renamed && !slices.ContainsFunc(own, s.sameTable) {
			continue
		}
		note := fmt.Sprintf("rule %[1]s has archived rows of %[2]s too, which this leaves out: --rule %[1]s chooses them", s.Rule, root)
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// tableOf identifies a rule's table as manifests do, whatever it was called then. The OID is 0 if there is none.
func (r *Reader) tableOf(ctx context.Context, rule *policy.Rule) (database string, table uint32, err error) {
	if rule == nil {
		return "", 0, nil
	}
	if database, err = ledger.LastingIdentity(ctx, r.pool); err != nil {
		return "", 0, err
	}
	if table, err = catalog.New(r.pool).OID(ctx, rule.Table.Schema, rule.Table.Name); errors.Is(err, catalog.ErrNotFound) {
		err = nil
	}
	return database, table, err
}
