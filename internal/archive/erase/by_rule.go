package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// askedAtOnce bounds a rule's request, so that few people wait long after they were judged.
const askedAtOnce = 10_000

// AskFor records requests for the people whose rows are due under an erase rule, and who have no open one.
func AskFor(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, rule *plan.Rule, lane *ledger.Lane) error {
	name := rule.SubjectName(rule.Table().Schema)
	due, kept, err := dueUnder(ctx, pool, rule)
	if err != nil {
		return err
	}
	// This also refuses a missing key and a broken subject on a night with nobody due.
	request, err := Prepare(postgres.InTenant(ctx, postgres.Tenant{}), pool, p, name, nil)
	if err != nil {
		return err
	}
	open, err := request.book.ErasureBook.OpenErasures(ctx)
	if err != nil {
		return err
	}
	asked := map[string]bool{}
	for _, entry := range open {
		if entry.Subject != name || entry.ArchiveOnly || entry.AgainAfter != nil {
			continue
		}
		ids, err := idsOf(request.key, entry.ErasureRecord)
		if err != nil {
			return err
		}
		for _, id := range ids {
			asked[id] = true
		}
	}
	for ids := range slices.Chunk(slices.DeleteFunc(due, func(id string) bool { return asked[id] }), askedAtOnce) {
		if _, err := Prepare(postgres.InTenant(ctx, postgres.Tenant{}), pool, p, name, ids); err != nil {
			return fmt.Errorf("among the people who are due: %w", err)
		}
		record := ledger.ErasureRecord{Token: newToken(), Subject: name, People: len(ids), Key: request.key.Fingerprint(), RequestedBy: "rule " + rule.Name}
		if err := pool.QueryRow(ctx, `SELECT now()`).Scan(&record.RequestedAt); err != nil {
			return err
		}
		record.IDs = encrypt(request.key, record, ids)
		if err := lane.AskToErase(ctx, record, job.Kept{}); err != nil {
			return err
		}
	}
	return lane.AskToErase(ctx, ledger.ErasureRecord{}, kept)
}

func dueUnder(ctx context.Context, pool *pgxpool.Pool, rule *plan.Rule) (ids []string, kept job.Kept, err error) {
	err = postgres.ReadWithRetries(rule.In(ctx), pool, func(tx pgx.Tx) error {
		q, err := rule.UnderPresentHolds(ctx, tx)
		if err != nil {
			return err
		}
		if kept, _, err = q.CountKept(ctx, tx, q.Whole()); err != nil {
			return err
		}
		done, err := q.Apply(ctx, tx, q.Whole(), plan.Manner{})
		ids = done.People
		return err
	})
	return ids, kept, err
}

// judgeAgain takes out of a rule's request whoever is no longer due, by the rule as it is now. It comes before the request leaves any trace.
func (a *eraser) judgeAgain(ctx context.Context) error {
	name, err := a.book.ErasureBook.AskingRule(ctx, a.entry.Token)
	if err != nil || name == "" {
		return err
	}
	ids, err := idsOf(a.key, a.entry.ErasureRecord)
	if err != nil {
		return err
	}
	due, err := a.dueNow(ctx, name)
	if err != nil {
		return err
	}
	asked := len(ids)
	ids = slices.DeleteFunc(ids, func(id string) bool { return !due[id] })
	if len(ids) < asked {
		a.spared = fmt.Sprintf("%s no longer due under rule %s, and stayed", human.CountedWith(int64(asked-len(ids)), "person was", "people were"), name)
	}
	a.entry.IDs, a.entry.People = encrypt(a.key, a.entry.ErasureRecord, ids), len(ids)
	return a.book.ErasureBook.ConfirmAsked(ctx, a.entry)
}

// dueNow finds nobody if the rule has left the policy, or no longer asks for this subject.
func (a *eraser) dueNow(ctx context.Context, name string) (map[string]bool, error) {
	p := a.policy.Around(name)
	rule := p.Rule(name)
	if rule == nil || !rule.Asks() || rule.Keep.Forever {
		return nil, nil
	}
	now, err := plan.AsOf(ctx, a.pool, time.Time{})
	if err != nil {
		return nil, err
	}
	planned, broken, err := tenant.BuildEach(ctx, a.pool, p, []*policy.Rule{rule}, now)
	if err := cmp.Or(err, broken[name]); err != nil || len(planned) == 0 || rule.SubjectName(planned[0].Table().Schema) != a.entry.Subject {
		return nil, err
	}
	if err := planned[0].Check(); err != nil {
		return nil, err
	}
	ids, _, err := dueUnder(ctx, a.pool, planned[0])
	due := map[string]bool{}
	for _, id := range ids {
		due[id] = true
	}
	return due, err
}
