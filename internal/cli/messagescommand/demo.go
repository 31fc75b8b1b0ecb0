package messagescommand

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/stores/messages/admin"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

type demoResult struct {
	job.Report
	Messages admin.Status `json:"messages"`
	Archive  string       `json:"archive"`
}

// Demo returns ebb demo messages.
func Demo(a *app.App) *cobra.Command {
	return a.DemoCommand("messages", "Play ten days of message traffic, and then its housekeeping", MessagesPolicy, commands{a}.demoMessages)
}

func (a commands) demoMessages(ctx context.Context, c app.Cluster) error {
	if err := dbschema.Messages.Migrate(ctx, a.Pool); err != nil {
		return err
	}
	if err := Traffic(ctx, a.Pool, a.Say); err != nil {
		return err
	}
	result, err := a.RunAll(ctx, c)
	if err != nil {
		return err
	}
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	status, err := admin.ReadStatus(ctx, a.Pool, p)
	if err != nil {
		return err
	}
	return app.ShowOutcome(a.App, demoResult{Report: result, Messages: status, Archive: p.Archive.URL}, result.Status, func(w io.Writer) {
		report.Run(w, result)
		fmt.Fprintln(w, "\nwhat is left, as ebb messages status shows it:")
		printMessageStatus(w, status)
		fmt.Fprintf(w, "the policy is %s, and the archive is in %s\n", a.Settings.Policy, p.Archive.URL)
	})
}

// MessagesPolicy is the housekeeping for Traffic.
//
//go:embed messages.yaml
var MessagesPolicy string

const (
	trafficDays   = 10
	roundsPerDay  = 4
	roundMessages = 50
	round         = 24 * time.Hour / roundsPerDay
)

// traffic plays senders, consumers and an operator through package messages.
type traffic struct {
	random *rand.Rand
	sent   int
	// tidy is true while the operator still clears each round's errors.
	tidy bool
}

// Traffic plays ten days of messages that end now. It replaces the store's clock for that, so it
// is for a throwaway database only.
func Traffic(ctx context.Context, pool *pgxpool.Pool, say func(string)) error {
	_, err := pool.Exec(ctx, `CREATE OR REPLACE FUNCTION ebb_messages.clock() RETURNS timestamptz LANGUAGE sql
		AS $$ SELECT clock_timestamp() - coalesce(nullif(current_setting('demo.ago', true), ''), '0')::interval $$`)
	if err != nil {
		return err
	}
	if err := admin.Register(ctx, pool, "invoices", true); err != nil {
		return err
	}
	t := traffic{random: rand.New(rand.NewPCG(1, 2))}
	for left := trafficDays*roundsPerDay - 1; left >= 0; left-- {
		t.tidy = left >= 2*roundsPerDay
		err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SELECT set_config('demo.ago', $1::interval::text, true)`, time.Duration(left)*round); err != nil {
				return err
			}
			return t.playRound(ctx, tx)
		})
		if err != nil {
			return err
		}
	}
	say(fmt.Sprintf("played %d messages over %d days; nobody has looked at the errors of the last two", t.sent, trafficDays))
	return nil
}

func (t *traffic) playRound(ctx context.Context, tx pgx.Tx) error {
	for range roundMessages {
		if err := t.send(ctx, tx); err != nil {
			return err
		}
	}
	for {
		deliveries, err := messages.Claim(ctx, tx, messages.Wanted{Limit: 50, For: time.Minute})
		if err != nil || len(deliveries) == 0 {
			return err
		}
		for _, delivery := range deliveries {
			if err := t.deliver(ctx, tx, delivery); err != nil {
				return err
			}
		}
	}
}

func (t *traffic) send(ctx context.Context, tx pgx.Tx) error {
	t.sent++
	customer := fmt.Sprint("customer-", t.random.IntN(12))
	m := []messages.Message{
		{Interface: "stock", QoS: messages.EO},
		{Interface: "stock", QoS: messages.EO},
		{Interface: "orders", QoS: messages.EOIO, Queue: customer},
		{Interface: "invoices", QoS: messages.EO, AwaitAck: true},
		{Interface: "prices", QoS: messages.BE},
	}[t.sent%5]
	m.ID, m.Attributes = fmt.Sprintf("%s-%d", m.Interface, t.sent), map[string]string{"customer": customer}
	m.Payload = fmt.Appendf(nil, `{"customer": %q, "amount": %d}`, customer, t.random.IntN(1000))
	receipt, err := messages.Accept(ctx, tx, m)
	switch unlucky := t.random.IntN(30) == 0; {
	case err != nil:
		return err
	case m.QoS == messages.BE && unlucky:
		return messages.Fail(ctx, tx, receipt.Lease, messages.Failure{Reason: "the price list timed out"})
	case m.QoS == messages.BE:
		return messages.Complete(ctx, tx, receipt.Lease)
	case unlucky:
		_, err = messages.Accept(ctx, tx, m) // the sender repeats itself
	case m.AwaitAck:
		err = messages.MapID(ctx, tx, messages.ExternalID{Adapter: "edi", ID: fmt.Sprint(t.sent)}, m.ID, 48*time.Hour)
	}
	return err
}

func (t *traffic) deliver(ctx context.Context, tx pgx.Tx, d messages.Delivery) error {
	luck := t.random.IntN(100)
	switch {
	case !t.tidy && (luck == 0 || d.Attempt > 1):
		return nil // the consumer dies, and its lease runs out
	case luck < 4:
		return t.fail(ctx, tx, d, luck == 1)
	}
	if err := messages.Complete(ctx, tx, d.Lease); err != nil || d.Interface != "invoices" || luck < 7 {
		return err
	}
	return messages.Acknowledge(ctx, tx, d.ID, true)
}

func (t *traffic) fail(ctx context.Context, tx pgx.Tx, d messages.Delivery, forGood bool) error {
	failure := messages.Failure{Reason: "the receiver did not answer"}
	if forGood {
		failure = messages.Failure{Reason: "the receiver does not know the customer", NotRestartable: true}
	}
	if err := messages.Fail(ctx, tx, d.Lease, failure); err != nil || !t.tidy {
		return err
	}
	if forGood {
		return messages.Cancel(ctx, tx, d.ID, "by the operator")
	}
	return messages.Restart(ctx, tx, d.ID)
}
