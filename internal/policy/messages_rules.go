package policy

import "slices"

// builtInSearch lists the columns by which every archived message can be found.
var builtInSearch = []string{"id", "interface"}

// messageStore expands stores.messages to rules.
type messageStore struct {
	at          Position
	keep        map[string]Keep
	search      []SearchField
	pace        Pace
	switchAbove float64
	hasArchive  bool
}

func (s messageStore) rules() []Rule {
	bulk := s.messageRule("messages-delete", "keep_async", "NOT sync AND action = 'DEL'")
	confirm := s.rule("messages-removals", "pending_removal", "final_at", Keep{})
	confirm.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = pending_removal.message_key OFFSET 0)")
	confirm.Tombstone = s.tombstone("removal", s.pair("message_key", "message_key"))
	if s.switchAbove > 0 && !bulk.Keep.Forever {
		bulk.SwitchAbove = s.switchAbove
		bulk.Tombstone = s.tombstone("pending_removal", s.pair("message_key", "key"), s.pair("final_at", "final_at"))
		confirm.After = []string{bulk.Name}
	}

	history := s.rule("messages-history", "removal", "removed_at", s.keep["keep_history"])
	history.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = removal.message_key OFFSET 0)")
	history.Children = []Child{s.child("history", "message_key")}

	audit := s.rule("messages-orphan-audit", "audit", "written_at", s.keep["keep_orphan_audit"])
	audit.Where = s.sql("NOT EXISTS (SELECT FROM ebb_messages.message WHERE key = audit.message_key OFFSET 0)")

	acknowledgements := s.rule("messages-acknowledgements", "acknowledgement", "recorded_at", s.keep["keep_orphan_audit"])
	acknowledgements.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message " +
		"WHERE key = ebb_messages.key_of(acknowledgement.message_id) AND adapter IN ('waiting', 'rejected') OFFSET 0)")

	// A total goes no sooner than the last entry that it counts.
	totals := s.rule("messages-log-stat", "log_stat", "hour", s.keep["keep_log"])
	totals.Age = Age{Expression: s.sql("log_stat.hour + interval '1 hour'")}

	others := append([]Rule{
		confirm, history, audit, acknowledgements,
		s.rule("messages-log", "log", "logged_at", s.keep["keep_log"]), totals,
		s.rule(IDMapRule, "id_map", "expires_at", Keep{}),
	}, s.controlRules()...)
	return append([]Rule{
		bulk,
		s.messageRule("messages-delete-sync", "keep_sync", "sync AND action = 'DEL' AND state = 'delivered'"),
		s.messageRule("messages-delete-sync-errors", "keep_sync_error", "sync AND action = 'DEL' AND state <> 'delivered'"),
		s.archiving(s.messageRule(MessagesArchiveRule, "keep_async", "NOT sync AND action = 'ARCH'")),
		s.archiving(s.messageRule(SyncMessagesArchiveRule, "keep_sync_error", "sync AND action = 'ARCH'")),
	}, slices.DeleteFunc(others, func(rule Rule) bool { return rule.Keep.Forever })...)
}

func (s messageStore) controlRules() []Rule {
	duplicates := s.rule("messages-duplicates", "dup_check", "seen_at", s.keep["keep_duplicates"])
	duplicates.SwitchAbove = s.switchAbove

	// Intake changes the row's own columns, which is what a DELETE checks again.
	queues := s.rule("messages-queues", "sequence_state", "used_at", s.keep["keep_idle_queues"])
	queues.Where = s.sql("empty")
	queues.Children = []Child{{Table: s.table("sequence_number")}}

	blacklist := s.rule("messages-blacklist", "blacklist", "listed_at", s.keep["keep_blacklist"])
	blacklist.Unless = s.sql("EXISTS (SELECT FROM ebb_messages.message WHERE key = blacklist.message_key AND state = 'blacklisted' OFFSET 0)")

	rules := []Rule{duplicates, queues, blacklist}
	for i := range rules {
		rules[i].Branch = BranchControl
	}
	return rules
}

// messageRule reads no other table, so that it can be switched.
func (s messageStore) messageRule(name, period, where string) Rule {
	rule := s.rule(name, "message", "final_at", s.keep[period])
	rule.Where = s.sql(where + " AND final_at IS NOT NULL")
	rule.Unless = s.sql("adapter IN ('waiting', 'rejected')")
	rule.Children = []Child{s.child("version", "key"), s.child("audit", "key")}
	rule.Tombstone = s.tombstone("removal", s.pair("message_key", "key"))
	return rule
}

// archiving keeps the rule's messages for as long as the policy has no archive.
func (s messageStore) archiving(rule Rule) Rule {
	rule.Action = ActionArchive
	if !s.hasArchive {
		rule.Keep = Keep{Forever: true}
	}
	for _, column := range builtInSearch {
		rule.Search = append(rule.Search, SearchField{Name: column, Value: *s.sql(column)})
	}
	rule.Search = append(rule.Search, s.search...)
	return rule
}

func (s messageStore) rule(name, table, age string, keep Keep) Rule {
	return Rule{
		Name: name, Table: s.table(table), Age: Age{Column: &ColumnName{Name: age, At: s.at}}, Keep: keep,
		Action: ActionDelete, Branch: BranchData, Pace: s.pace, At: s.at,
	}
}

func (s messageStore) table(name string) TableName {
	return TableName{Schema: MessagesSchema, Name: name, At: s.at}
}

func (s messageStore) sql(text string) *Fragment { return &Fragment{SQL: text, At: s.at} }

func (s messageStore) pair(own, source string) ColumnPair {
	return ColumnPair{Own: ColumnName{Name: own, At: s.at}, Source: ColumnName{Name: source, At: s.at}}
}

func (s messageStore) child(table, parentColumn string) Child {
	return Child{Table: s.table(table), Join: []ColumnPair{s.pair("message_key", parentColumn)}}
}

func (s messageStore) tombstone(table string, columns ...ColumnPair) *Tombstone {
	return &Tombstone{Table: s.table(table), Columns: columns}
}
