package stagecommand

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage"
	"github.com/ebb/ebb/internal/stores/stage/queue"
)

const (
	// recentActions is how many of a lane's automatic actions say how long they take.
	recentActions = 10
	namedSegments = 10
)

// Checks are the doctor's checks of the staging pools.
var Checks = []doctor.Check{
	{Name: "stage-model", Run: invalidModel}, {Name: "stage-grants", Run: stageGrants},
	{Name: "stage-worker", Run: eachPool(poolWorker)}, {Name: "stage-cleanup", Run: eachPool(poolCleanup)},
	{Name: "stage-sleep", Run: eachPool(poolSleep)}, {Name: "stage-segments", Run: eachPool(unusedSegments)},
}

func invalidModel(_ context.Context, e *doctor.Exam) (findings []doctor.Finding, _ error) {
	if e.Policy.Store(stage.Store.Name) == nil {
		return nil, nil
	}
	if _, err := stage.OfPolicy(e.Policy); err != nil {
		findings = append(findings, doctor.Finding{
			Severity: doctor.Problem, Subject: e.Policy.Store(stage.Store.Name).File, Summary: "the model is not valid, so no pool loads, composes or publishes",
			Evidence: err.Error(), Remedy: "correct the model",
		})
	}
	return findings, nil
}

func stageGrants(ctx context.Context, e *doctor.Exam) ([]doctor.Finding, error) {
	if e.Policy.Store(stage.Store.Name) == nil {
		return nil, nil
	}
	var role string
	var lacking *string
	err := e.Pool.QueryRow(ctx, `
		SELECT quote_ident($1::name), string_agg(DISTINCT relname, ', ')
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege
		WHERE nspname = 'ebb_stage' AND relkind = 'r' AND (privilege = 'SELECT' OR relname <> 'schema_version')
			AND NOT (has_schema_privilege($1::name, n.oid, 'USAGE') AND has_table_privilege($1::name, c.oid, privilege))`, e.Role).Scan(&role, &lacking)
	if err != nil || lacking == nil {
		return nil, err
	}
	return []doctor.Finding{{
		Severity: doctor.Problem, Subject: "role " + role, Summary: "it may not read and write the staging pools", Evidence: "it lacks privileges on " + *lacking,
		Remedy: fmt.Sprintf("GRANT USAGE ON SCHEMA ebb_stage TO %s;\nGRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ebb_stage TO %[1]s;", role),
	}}, nil
}

type poolCheck func(ctx context.Context, e *doctor.Exam, model *stage.Model, pool string) ([]doctor.Finding, error)

// eachPool leaves a faulty model, and missing tables or grants, to the checks that are about them.
func eachPool(examine poolCheck) func(context.Context, *doctor.Exam) ([]doctor.Finding, error) {
	return func(ctx context.Context, e *doctor.Exam) (findings []doctor.Finding, err error) {
		model, _ := stage.OfPolicy(e.Policy)
		if model == nil {
			return nil, nil
		}
		var pools []string
		if err = dbschema.Stage.RequireCurrent(ctx, e.Pool); err == nil {
			pools, err = queue.PoolNames(ctx, e.Pool, model)
		}
		if _, missing := errors.AsType[dbschema.NotMigrated](err); missing || postgres.Code(err) == pgerrcode.InsufficientPrivilege {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			found, err := examine(ctx, e, model, pool)
			if err != nil {
				return nil, err
			}
			findings = append(findings, found...)
		}
		return findings, nil
	}
}

func poolCleanup(ctx context.Context, e *doctor.Exam, _ *stage.Model, pool string) ([]doctor.Finding, error) {
	if rule := e.Policy.Rule(stage.RawItemsRule); rule != nil && rule.Origin != "" {
		return nil, nil
	}
	var composed int64
	err := e.Pool.QueryRow(ctx, `SELECT coalesce(max(composed), 0) FROM ebb_stage.composition WHERE pool = $1`, pool).Scan(&composed)
	return []doctor.Finding{{
		Severity: doctor.Advice, Subject: "pool " + pool, Summary: "has no cleanup, so it keeps every item and action for ever",
		Evidence: fmt.Sprintf("raw items composed so far: %d", composed), Remedy: "add cleanup: 7d under stores.stage in the policy",
	}}, err
}

func poolWorker(_ context.Context, e *doctor.Exam, model *stage.Model, pool string) (findings []doctor.Finding, _ error) {
	if settings, _ := model.Pool(pool); e.Cluster.Absent && settings.Compose.Sleep+settings.Publish.Sleep > 0 {
		findings = append(findings, doctor.Finding{
			Severity: doctor.Problem, Subject: "pool " + pool, Summary: "no worker runs its automatic actions",
			Evidence: "it has a sleep time, but no Temporal is configured or running", Remedy: "ebb worker",
		})
	}
	return findings, nil
}

func poolSleep(ctx context.Context, e *doctor.Exam, model *stage.Model, pool string) (findings []doctor.Finding, err error) {
	settings, _ := model.Pool(pool) // a pool that has left the model has no triggers
	for _, target := range append([]string{""}, settings.Targets...) {
		key, what, sleep := "compose", "compositions", settings.Compose.Sleep
		if target != "" {
			key, what, sleep = "publish", "publications to "+target, settings.Publish.Sleep
		}
		if sleep == 0 {
			continue
		}
		var actions int
		var usual time.Duration
		err := e.Pool.QueryRow(ctx, `
			SELECT count(*), coalesce(avg(coalesce(finished_at, now()) - started_at), '0') FROM (
				SELECT started_at, finished_at FROM ebb_stage.action
				WHERE pool = $1 AND target = $2 AND trigger = 'auto' AND started_at IS NOT NULL ORDER BY id DESC LIMIT $3) recent`,
			pool, target, recentActions).Scan(&actions, &usual)
		if err != nil {
			return nil, err
		}
		if usual > sleep {
			findings = append(findings, doctor.Finding{
				Severity: doctor.Advice, Subject: "pool " + pool, Summary: fmt.Sprintf("its sleep time is so short that %s queue up", what),
				Evidence: fmt.Sprintf("the sleep time is %s, and the last %d took %s on average", sleep, actions, usual.Round(100*time.Millisecond)),
				Remedy:   fmt.Sprintf("write %s: %.0fs for this pool in %s", key, (2 * usual).Seconds(), model.File),
			})
		}
	}
	return findings, nil
}

func unusedSegments(ctx context.Context, e *doctor.Exam, model *stage.Model, pool string) ([]doctor.Finding, error) {
	rows, _ := e.Pool.Query(ctx, `SELECT message_type, segment, sent, used FROM ebb_stage.segment_use WHERE pool = $1 ORDER BY sent DESC, 1, 2`, pool)
	var messageType, segment string
	var sent, used, all, wasted int64
	var unused []string
	_, err := pgx.ForEachRow(rows, []any{&messageType, &segment, &sent, &used}, func() error {
		all += sent
		if used == 0 && !model.Names(messageType, segment) {
			wasted, unused = wasted+sent, append(unused, fmt.Sprintf("%s in %s (%d)", segment, messageType, sent))
		}
		return nil
	})
	if err != nil || len(unused) == 0 {
		return nil, err
	}
	if more := len(unused) - namedSegments; more > 0 {
		unused = append(unused[:namedSegments], fmt.Sprintf("and %d more in ebb_stage.segment_use", more))
	}
	return []doctor.Finding{{
		Severity: doctor.Advice, Subject: "pool " + pool, Summary: fmt.Sprintf("%d of the %d segments sent are of types that were never used", wasted, all),
		Evidence: strings.Join(unused, ", "), Remedy: "have the sender filter these segments out, or add them to the model",
	}}, nil
}
