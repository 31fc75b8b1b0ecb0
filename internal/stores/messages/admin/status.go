package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	settings "github.com/ebb/ebb/internal/stores/messages"
)

// Status says what the store holds, and why it has not gone.
type Status struct {
	Total     int64            `json:"total"`
	ByState   map[string]int64 `json:"by_state"`
	ByAdapter map[string]int64 `json:"by_adapter"`
	ByAction  map[string]int64 `json:"by_action"`
	// Due is what the next run will remove. It is an estimate in a table of more than 1 GB.
	Due       int64 `json:"due"`
	Estimated bool  `json:"estimated"`
	// Blockers count each other message under one cause.
	Blockers []Blocker `json:"blockers"`
	// BlockedQueues are the longest queues whose first message needs an operator.
	BlockedQueues []BlockedQueue `json:"blocked_queues"`
}

// Blocker is one reason for which messages stay.
type Blocker struct {
	Cause    string `json:"cause"`
	Messages int64  `json:"messages"`
	Why      string `json:"why"`
	Remedy   string `json:"remedy"`
	// Example is the ID of one of them.
	Example string `json:"example,omitempty"`
}

// BlockedQueue is a queue that stands still behind one message.
type BlockedQueue struct {
	Queue   string `json:"queue"`
	First   string `json:"first"`
	State   string `json:"state"`
	Holding int64  `json:"holding"`
}

// cause is a Blocker with its condition on a message. The first that matches counts.
type cause struct{ name, when, why, remedy string }

// causes are the reasons for which a message stays. One that matches none is final, released and past its period.
func causes(p *policy.Policy, now time.Time) []cause {
	all := []cause{
		{"retrying", "retry_at IS NOT NULL", "in error, until its retry", "keep a consumer running, or ebb messages restart --errors"},
		{"error", "state = 'error'", "in error", "ebb messages restart ID or --errors, or ebb messages cancel --errors"},
		{"not_restartable", "state = 'not_restartable'", "in error for good", "ebb messages cancel --not-restartable"},
		{"blacklisted", "state = 'blacklisted'", "two consumers died on it", "ebb messages restart ID, or ebb messages cancel --blacklisted"},
		{"holding", "state = 'holding'", "behind an earlier message", "end the first message of its queue"},
		{"waiting", "state = 'waiting'", "no consumer has claimed it", "start a consumer, or ebb messages finalize"},
		{"delivering", "lease_until > " + instant(now), "a consumer has it", "wait"},
		{"lease_lapsed", "lease_until IS NOT NULL", "its lease has run out", "start a consumer, or ebb messages finalize"},
		{"unanswered", "state = 'delivering'", "its synchronous call is open", "ebb messages complete ID or fail ID, or ebb messages finalize"},
		{
			"adapter_unsettled", unreleased + " AND id IN (SELECT message_id FROM ebb_messages.acknowledgement)",
			"its adapter's answer is not settled", "ebb messages refresh-adapters",
		},
		{"adapter_waiting", "adapter = 'waiting'", "its adapter has not answered", "ebb messages finalize"},
		{"adapter_rejected", "adapter = 'rejected'", "its adapter rejected it", "ebb messages finalize"},
	}
	if p == nil || p.Store(settings.Store.Name) == nil {
		return append(all, cause{"no_housekeeping", "true", "no policy has stores.messages", "add stores: {messages: {}} to the policy"})
	}
	young := func(rule string) string {
		keep := p.Rule(rule).Keep
		if keep.Forever {
			return "true"
		}
		return "final_at >= " + instant(keep.Period.Before(now))
	}
	return append(all,
		cause{"no_archive", fmt.Sprintf("action = 'ARCH' AND %t", p.Archive.URL == ""), "stamped ARCH, with no archive", "add archive: {url: ./archive} to the policy"},
		cause{"young", fmt.Sprintf("CASE WHEN NOT sync THEN %s WHEN state = 'delivered' AND action = 'DEL' THEN %s ELSE %s END",
			young(settings.DeleteRule), young(settings.SyncDeleteRule), young(settings.SyncErrorDeleteRule)), "within its period", "wait, or shorten keep_async"})
}

// ReadStatus counts the messages. The policy may be nil. It changes nothing.
func ReadStatus(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) (Status, error) {
	status := Status{ByState: map[string]int64{}, ByAdapter: map[string]int64{}, ByAction: map[string]int64{}}
	now, err := Now(ctx, pool)
	if err != nil {
		return status, err
	}
	var expired int64
	err = postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
		if expired, err = status.count(ctx, tx, causes(p, now)); err != nil {
			return err
		}
		status.BlockedQueues, err = blockedQueues(ctx, tx)
		return err
	})
	if err == nil && expired > 0 {
		err = status.askRules(ctx, pool, p, now, expired)
	}
	status.Blockers = slices.DeleteFunc(status.Blockers, func(b Blocker) bool { return b.Messages <= 0 })
	return status, err
}

// count returns how many messages have none of the causes.
func (s *Status) count(ctx context.Context, tx pgx.Tx, causes []cause) (expired int64, err error) {
	var cases strings.Builder
	for i, c := range causes {
		fmt.Fprintf(&cases, " WHEN %s THEN %d", c.when, i)
		s.Blockers = append(s.Blockers, Blocker{Cause: c.name, Why: c.why, Remedy: c.remedy})
	}
	rows, _ := tx.Query(ctx, `SELECT state::text, adapter::text, action::text, CASE`+cases.String()+` ELSE -1 END, count(*), min(id)
		FROM ebb_messages.message GROUP BY state, adapter, action, 4`)
	var state, adapter, action, example string
	var blocker int
	var count int64
	_, err = pgx.ForEachRow(rows, []any{&state, &adapter, &action, &blocker, &count, &example}, func() error {
		s.Total += count
		s.ByState[state] += count
		s.ByAdapter[adapter] += count
		s.ByAction[action] += count
		if blocker < 0 {
			expired += count
		} else {
			s.Blockers[blocker].Messages += count
			s.Blockers[blocker].Example = example
		}
		return nil
	})
	return expired, err
}

// askRules has the engine judge the expired messages, since only it knows of holds and references.
func (s *Status) askRules(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, now time.Time, expired int64) error {
	var chosen []*policy.Rule
	var hasOwnRules bool
	for i, rule := range p.Rules {
		if rule.Table.Schema != settings.Schema {
			continue
		}
		hasOwnRules = hasOwnRules || rule.Origin == ""
		if rule.Table.Name == "message" && !rule.Keep.Forever {
			chosen = append(chosen, &p.Rules[i])
		}
	}
	rules, err := plan.Build(ctx, pool, p, chosen, now)
	if err != nil {
		return err
	}
	held := Blocker{Cause: "held", Why: "under a hold", Remedy: "ebb hold list, then ebb hold release NAME"}
	referenced := Blocker{Cause: "referenced", Why: "another table refers to it", Remedy: "ebb plan names the table"}
	for _, rule := range rules {
		preview, err := survey.Rule(ctx, pool, rule, false)
		if err != nil {
			return err
		}
		expired -= preview.Tables[0].Due + preview.Kept.Held + preview.Kept.Referenced
		held.Messages += preview.Kept.Held
		referenced.Messages += preview.Kept.Referenced
		s.Estimated = s.Estimated || preview.Estimated
		if len(preview.Obstacles) == 0 {
			s.Due += preview.Tables[0].Due
		} else {
			s.Blockers = append(s.Blockers, Blocker{Cause: "obstacle", Messages: preview.Tables[0].Due, Why: "rule " + rule.Name + " cannot run", Remedy: preview.Obstacles[0]})
		}
	}
	s.Blockers = append(s.Blockers, held, referenced)
	if hasOwnRules {
		s.Blockers = append(s.Blockers, Blocker{Cause: "own_rule", Messages: expired, Why: "one of your rules keeps it", Remedy: "ebb plan shows the rules"})
	}
	return nil
}

func blockedQueues(ctx context.Context, tx pgx.Tx) ([]BlockedQueue, error) {
	rows, _ := tx.Query(ctx, `
		SELECT queue, id, state::text, (SELECT count(*) - 1 FROM ebb_messages.message WHERE queue = head.queue AND final_at IS NULL)
		FROM ebb_messages.message head
		WHERE final_at IS NULL AND queue IS NOT NULL AND state IN ('error', 'not_restartable', 'blacklisted') AND retry_at IS NULL
		ORDER BY 4 DESC, 1 LIMIT 10`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[BlockedQueue])
}
