// Package callscommand is ebb calls, with its views and its doctor's check.
package callscommand

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/job"
)

type commands struct{ *app.App }

// New returns ebb calls and its subcommands.
func New(shared *app.App) *cobra.Command {
	a := commands{shared}
	status := app.Command("status", "Show each table pair, and when it rotates", a.showPairs)
	var request job.RotateRequest
	var withWorker bool
	rotate := app.Command("rotate", "Rotate the pairs whose turn has come, and create new clients' tables", func(ctx context.Context) error { return a.rotatePairs(ctx, request, withWorker) })
	rotate.Flags().StringVar(&request.Client, "client", "", "only this client")
	rotate.Flags().StringVar(&request.Kind, "kind", "", "only responses, or only ids")
	rotate.Flags().BoolVar(&request.Wait, "wait", false, "wait for each pair's turn, however long that takes")
	rotate.Flags().BoolVar(&withWorker, "with-worker", false, "serve the job in this process, also on a configured cluster")
	return app.Group("calls", "Look after the tables of exactly-once calls", status, rotate)
}

// callsPolicy reads a policy that has the requested pairs.
func (a commands) callsPolicy(request job.RotateRequest) (*policy.Policy, error) {
	p, err := a.LoadPolicy()
	if err == nil {
		_, err = calls.Choose(p, request)
	}
	return p, err
}

func (a commands) showPairs(ctx context.Context) error {
	p, err := a.callsPolicy(job.RotateRequest{})
	if err != nil {
		return err
	}
	pool, err := a.StoreDatabase(ctx, dbschema.Calls)
	if err != nil {
		return err
	}
	status, err := calls.ReadStatus(ctx, pool, p.Store(calls.Store.Name))
	if err != nil {
		return err
	}
	return app.Show(a.App, status, func(w io.Writer) { printPairs(w, status) })
}

func (a commands) rotatePairs(ctx context.Context, request job.RotateRequest, withWorker bool) error {
	p, err := a.callsPolicy(request)
	if err != nil {
		return err
	}
	if err := a.CheckStores(ctx, p); err != nil {
		return err
	}
	result, err := app.RunJob[job.RotateReport](ctx, a.App, job.RotateJob, request, withWorker)
	if err != nil {
		return err
	}
	return app.Show(a.App, result, func(w io.Writer) { printRotations(w, result) })
}

// printPairs prints the state of the calls store.
func printPairs(w io.Writer, status calls.Status) {
	table := report.NewTable("client", "pair", ">keep", "active table", ">rows", ">idle rows", ">kB", "rotated", "next turn")
	for _, pair := range status.Pairs {
		var keep, rotated, next string
		if period := time.Duration(pair.KeepSeconds) * time.Second; period > 0 {
			const day = 24 * time.Hour
			keep = policy.Period{Days: int(period / day), Rest: period % day}.String()
		}
		if !pair.RotatedAt.IsZero() {
			rotated = human.Moment(pair.RotatedAt)
		}
		if !pair.Next.IsZero() {
			next = human.Moment(pair.Next)
		}
		table.Add(pair.Client, pair.Kind, keep, pair.Active.Name, human.Count(pair.Active.Rows), human.Count(pair.Idle.Rows),
			human.Count((pair.Active.Bytes+pair.Idle.Bytes)>>10), rotated, next)
	}
	table.Print(w)
	for _, warning := range status.Warnings {
		fmt.Fprintln(w, "warning: "+warning)
	}
}

// printRotations prints the result of a RotateJob.
func printRotations(w io.Writer, result job.RotateReport) {
	table := report.NewTable("client", "pair", "rotated", "next turn")
	for _, pair := range result.Pairs {
		rotated := "no, too early"
		if pair.Rotated {
			rotated = "yes"
		}
		table.Add(pair.Client, pair.Kind, rotated, human.Moment(pair.Next))
	}
	table.Print(w)
}

// Checks are the doctor's checks of the calls store.
var Checks = []doctor.Check{{Name: "calls", Run: unrotatedCalls}}

func unrotatedCalls(ctx context.Context, e *doctor.Exam) (findings []doctor.Finding, _ error) {
	if e.Policy.Store(calls.Store.Name) == nil {
		return nil, nil
	}
	add := func(severity doctor.Severity, summary, message string) {
		evidence, remedy := doctor.SplitRemedy(message)
		findings = append(findings, doctor.Finding{Severity: severity, Subject: "the calls store", Summary: summary, Evidence: evidence, Remedy: remedy})
	}
	err := dbschema.Calls.RequireCurrent(ctx, e.Pool)
	if store, ok := errors.AsType[dbschema.NotMigrated](err); ok {
		if store.Version == 0 { // another check tells of an older store
			add(doctor.Problem, "its tables are missing", err.Error())
		}
		return findings, nil
	}
	if err != nil {
		return nil, err
	}
	now, err := calls.ReadStatus(ctx, e.Pool, e.Policy.Store(calls.Store.Name))
	for _, warning := range now.Warnings {
		add(doctor.Advice, "its rotation needs attention", warning)
	}
	return findings, err
}
