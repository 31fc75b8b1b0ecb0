package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/callscommand"
	"github.com/ebb/ebb/internal/cli/messagescommand"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/ops/doctor"
)

func (a commands) doctorCommand() *cobra.Command {
	var exam doctor.Exam
	oldSnapshot := app.PeriodFlag{Length: new(doctor.OldSnapshot)}
	cmd := app.Command("doctor", "Find what will go wrong, and say how to put it right", func(ctx context.Context) error {
		exam.OldSnapshot = *oldSnapshot.Length
		return a.examine(ctx, &exam)
	})
	cmd.Long = "Find what will go wrong, and say how to put it right. It changes nothing in the database, " +
		"and writes and removes one small file in the archive.\n\nThe exit status is 1 if there is a problem, and 0 if there is at most advice."
	cmd.Flags().StringVar(&exam.Role, "role", "", "check this role's grants instead of the connection's")
	cmd.Flags().Int64Var(&exam.LargeRows, "large", doctor.LargeRows, "the number of rows from which a table counts as large")
	cmd.Flags().Var(&oldSnapshot, "old-snapshot", "the age from which an open transaction counts as old")
	return cmd
}

func (a commands) examine(ctx context.Context, exam *doctor.Exam) (err error) {
	if exam.Policy, err = a.LoadWithTenants(ctx); err != nil {
		return err
	}
	if exam.Pool, err = a.Database(ctx); err != nil {
		return err
	}
	exam.Cluster = a.askTemporal(ctx, exam.Policy)
	result, err := doctor.Examine(ctx, exam, slices.Concat(callscommand.Checks, messagescommand.Checks, stagecommand.Checks)...)
	// A store that is not installed explains its missing tables.
	if err != nil || result.HasBrokenRule() {
		storeErr := a.CheckStores(ctx, exam.Policy)
		if _, missing := errors.AsType[dbschema.NotMigrated](storeErr); missing || err != nil {
			return cmp.Or(storeErr, err)
		}
	}
	err = app.Show(a.App, result, func(w io.Writer) { report.Doctor(w, result) })
	if err == nil && result.HasProblem() {
		return app.ExitFailed
	}
	return err
}
