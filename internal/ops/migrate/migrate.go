// Package migrate works out what ebb migrate has to do, and does it or writes it down for a DBA.
package migrate

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
)

// Step takes one schema to this build's version.
type Step struct {
	Schema string `json:"schema"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	SQL    string `json:"sql,omitempty"`

	set dbschema.Set
}

// Migration is the step that was asked for, and those of the older stores that go with it.
type Migration struct {
	Step
	Stores []*Step `json:"stores,omitempty"`
}

// Plan reads the versions of set, and of those in ifInstalled that an earlier release installed.
func Plan(ctx context.Context, pool *pgxpool.Pool, set dbschema.Set, ifInstalled []dbschema.Set) (*Migration, error) {
	first, err := stepOf(ctx, pool, set)
	if err != nil {
		return nil, err
	}
	m := &Migration{Step: first}
	for _, store := range ifInstalled {
		step, err := stepOf(ctx, pool, store)
		if err != nil {
			return nil, err
		}
		if step.From > 0 && step.From < step.To {
			m.Stores = append(m.Stores, &step)
		}
	}
	return m, nil
}

func stepOf(ctx context.Context, pool *pgxpool.Pool, set dbschema.Set) (Step, error) {
	version, err := set.Version(ctx, pool)
	return Step{Schema: set.Schema(), From: version, To: set.Latest(), set: set}, err
}

// Steps lists all the steps in their order.
func (m *Migration) Steps() []*Step { return append([]*Step{&m.Step}, m.Stores...) }

func (m *Migration) Script(ctx context.Context, pool *pgxpool.Pool) (err error) {
	for _, step := range m.Steps() {
		if step.SQL, err = step.set.Script(step.From); err != nil {
			return err
		}
	}
	return m.checkSubscribers(ctx, pool)
}

// checkSubscribers tells of all the steps at once, since one flag lets them all go on.
func (m *Migration) checkSubscribers(ctx context.Context, pool *pgxpool.Pool) error {
	var all postgres.WouldStopSubscribers
	for _, step := range m.Steps() {
		err := step.set.CheckSubscribers(ctx, pool)
		one, stops := errors.AsType[postgres.WouldStopSubscribers](err)
		switch {
		case !stops && err != nil:
			return err
		case stops && all.Statements == nil:
			all = one
		case stops:
			all.Tables += " and " + step.Schema
			all.Statements = append(all.Statements, one.Statements...)
		}
	}
	if all.Statements == nil {
		return nil
	}
	return all
}

// Apply takes the steps.
func (m *Migration) Apply(ctx context.Context, pool *pgxpool.Pool) error {
	if err := postgres.RequirePrimary(ctx, pool); err != nil {
		return err
	}
	if err := m.checkSubscribers(ctx, pool); err != nil {
		return err
	}
	for _, step := range m.Steps() {
		if err := step.set.Migrate(ctx, pool); err != nil {
			return err
		}
	}
	return nil
}
