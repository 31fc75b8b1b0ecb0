package messages

import (
	"slices"

	"github.com/ebb/ebb/internal/policy"
)

// builtInSearch lists the columns by which every archived message can be found.
var builtInSearch = []string{"id", "interface"}

// messageStore expands stores.messages to rules.
type messageStore struct {
	at              policy.Position
	keep            map[string]policy.Keep
	search          []policy.SearchField
	pace            policy.Pace
	switchAbove     float64
	switchPublished bool
	hasArchive      bool
}

func (s messageStore) rules() []policy.Rule {
	bulk := s.messageRule(DeleteRule, "keep_async", "NOT sync AND action = 'DEL'")
	confirm := s.rule("messages-removals", "pending_removal", "final_at", policy.Keep{})
	confirm.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = pending_removal.message_key OFFSET 0)")
	confirm.Tombstone = s.tombstone("removal", s.pair("message_key", "message_key"))
	if s.switchAbove > 0 && !bulk.Keep.Forever {
		bulk.SwitchAbove, bulk.SwitchPublished = s.switchAbove, s.switchPublished
		bulk.Tombstone = s.tombstone("pending_removal", s.pair("message_key", "key"), s.pair("final_at", "final_at"))
		confirm.After = []string{bulk.Name}
	}

	history := s.rule("messages-history", "removal", "removed_at", s.keep["keep_history"])
	history.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = removal.message_key OFFSET 0)")
	history.Children = []policy.Child{s.child("history", "message_key")}

	audit := s.rule("messages-orphan-audit", "audit", "written_at", s.keep["keep_orphan_audit"])
	audit.Where = s.sql("NOT EXISTS (SELECT FROM ebb_messages.message WHERE key = audit.message_key OFFSET 0)")

	acknowledgements := s.rule("messages-acknowledgements", "acknowledgement", "recorded_at", s.keep["keep_orphan_audit"])
	acknowledgements.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message " +
		"WHERE key = ebb_messages.key_of(acknowledgement.message_id) AND adapter IN ('waiting', 'rejected') OFFSET 0)")

	// A total goes no sooner than the last entry that it counts.
	totals := s.rule("messages-log-stat", "log_stat", "hour", s.keep["keep_log"])
	totals.Age = policy.Age{Expression: s.sql("log_stat.hour + interval '1 hour'")}

	idMap := s.rule(IDMapRule, "id_map", "expires_at", policy.Keep{})
	idMap.NamedOnly = true

	others := append([]policy.Rule{
		confirm, history, audit, acknowledgements,
		s.rule("messages-log", "log", "logged_at", s.keep["keep_log"]), totals, idMap,
	}, s.controlRules()...)
	return append([]policy.Rule{
		bulk,
		s.messageRule(SyncDeleteRule, "keep_sync", "sync AND action = 'DEL' AND state = 'delivered'"),
		s.messageRule(SyncErrorDeleteRule, "keep_sync_error", "sync AND action = 'DEL' AND state <> 'delivered'"),
		s.archiving(s.messageRule(ArchiveRule, "keep_async", "NOT sync AND action = 'ARCH'")),
		s.archiving(s.messageRule(SyncArchiveRule, "keep_sync_error", "sync AND action = 'ARCH'")),
	}, slices.DeleteFunc(others, func(rule policy.Rule) bool { return rule.Keep.Forever })...)
}

func (s messageStore) controlRules() []policy.Rule {
	duplicates := s.rule(DuplicatesRule, "dup_check", "seen_at", s.keep["keep_duplicates"])
	duplicates.SwitchAbove, duplicates.SwitchPublished = s.switchAbove, s.switchPublished

	// The condition is on the row's own column, so a DELETE checks it again if intake has just used the queue.
	queues := s.rule("messages-queues", "sequence_state", "used_at", s.keep["keep_idle_queues"])
	queues.Where = s.sql("empty")
	queues.Children = []policy.Child{{Table: s.table("sequence_number")}}

	blacklist := s.rule("messages-blacklist", "blacklist", "listed_at", s.keep["keep_blacklist"])
	blacklist.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = blacklist.message_key AND state = 'blacklisted' OFFSET 0)")

	rules := []policy.Rule{duplicates, queues, blacklist}
	for i := range rules {
		rules[i].Branch = policy.BranchControl
	}
	return rules
}

// messageRule reads no other table, so that it can be switched.
func (s messageStore) messageRule(name, period, where string) policy.Rule {
	rule := s.rule(name, "message", "final_at", s.keep[period])
	rule.Where = s.sql(where + " AND final_at IS NOT NULL")
	rule.Unless = s.sql("adapter IN ('waiting', 'rejected')")
	rule.Children = []policy.Child{s.child("version", "key"), s.child("audit", "key")}
	rule.Tombstone = s.tombstone("removal", s.pair("message_key", "key"))
	return rule
}

// archiving makes a rule archive its messages, or keep them forever if the policy has no archive.
func (s messageStore) archiving(rule policy.Rule) policy.Rule {
	rule.Action = policy.ActionArchive
	if !s.hasArchive && !rule.Keep.Forever {
		rule.AwaitsArchive, rule.Keep = new(rule.Keep.Period), policy.Keep{Forever: true}
	}
	for _, column := range builtInSearch {
		rule.Search = append(rule.Search, policy.SearchField{Name: column, Value: *s.sql(column)})
	}
	rule.Search = append(rule.Search, s.search...)
	return rule
}

func (s messageStore) rule(name, table, age string, keep policy.Keep) policy.Rule {
	return policy.Rule{
		Name: name, Table: s.table(table), Age: policy.Age{Column: &policy.ColumnName{Name: age, At: s.at}}, Keep: keep,
		Action: policy.ActionDelete, Branch: policy.BranchData, Pace: s.pace, At: s.at,
	}
}

func (s messageStore) table(name string) policy.TableName {
	return policy.TableName{Schema: Schema, Name: name, At: s.at}
}

func (s messageStore) sql(text string) *policy.Fragment { return &policy.Fragment{SQL: text, At: s.at} }

func (s messageStore) pair(own, source string) policy.ColumnPair {
	return policy.ColumnPair{Own: policy.ColumnName{Name: own, At: s.at}, Source: policy.ColumnName{Name: source, At: s.at}}
}

func (s messageStore) child(table, parentColumn string) policy.Child {
	return policy.Child{Table: s.table(table), Join: []policy.ColumnPair{s.pair("message_key", parentColumn)}}
}

func (s messageStore) tombstone(table string, columns ...policy.ColumnPair) *policy.Tombstone {
	return &policy.Tombstone{Table: s.table(table), Columns: columns}
}
