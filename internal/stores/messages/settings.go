// Package messages has the message store's policy settings, and the rules that they expand to.
package messages

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/yamlfile"
)

// Names by which other packages know the message store.
const (
	Schema              = "ebb_messages"
	ArchiveRule         = "messages-archive"
	SyncArchiveRule     = "messages-archive-sync"
	DeleteRule          = "messages-delete"
	SyncDeleteRule      = "messages-delete-sync"
	SyncErrorDeleteRule = "messages-delete-sync-errors"
	DuplicatesRule      = "messages-duplicates"
	// IDMapRule waits for no rule and none waits for it, so it can have a schedule of its own.
	IDMapRule = "messages-id-map"
)

const leastHistoryDays = 7

var (
	// messagePeriods has each period's default in days.
	messagePeriods = map[string]int{
		"keep_async": 1, "keep_sync": 0, "keep_sync_error": 1, "keep_orphan_audit": 30, "keep_log": 7,
		"keep_history": 30, "keep_duplicates": 30, "keep_blacklist": 30, "keep_idle_queues": 1,
	}
	messagesKeys = append(slices.Sorted(maps.Keys(messagePeriods)), "search", "pace", "switch")
)

// Store reads the key stores.messages.
var Store = policy.StoreReader{Name: "messages", Read: read}

func read(r policy.Reader, node *yamlfile.Node, archive policy.Archive, pace policy.Pace) (policy.Store, error) {
	fields, err := node.Fields(messagesKeys)
	if err != nil {
		return policy.Store{}, err
	}
	store := messageStore{at: r.At(node), pace: pace, hasArchive: archive.URL != "", keep: map[string]policy.Keep{}}
	for key, days := range messagePeriods {
		store.keep[key] = policy.Keep{Period: policy.Period{Days: days}}
	}
	for _, field := range fields {
		switch field.Name {
		case "search":
			store.search, err = messageSearch(r, field, store.hasArchive)
		case "pace":
			store.pace, err = r.Pace(field, pace)
		case "switch":
			store.switchAbove, store.switchPublished, err = policy.ReadSwitch(field)
		default:
			store.keep[field.Name], err = r.FixedKeep(field)
		}
		if err != nil {
			return policy.Store{}, err
		}
	}
	if keep := store.keep["keep_history"]; !keep.Forever && keep.Period.Months == 0 && keep.Period.Days+int(keep.Period.Rest.Hours()/24) < leastHistoryDays {
		return policy.Store{}, node.Get("keep_history").Errorf("keep_history of %s is under %d days, and duplicate checks rely on history: give at least %[2]dd",
			keep.Period, leastHistoryDays)
	}
	expanded := policy.Store{Rules: store.rules(), Schedules: []policy.Schedule{
		{Name: "messages:id-map", Cron: "@every 1h", Every: time.Hour, Zone: time.UTC, Rules: []string{IDMapRule}},
	}}
	if !store.hasArchive {
		expanded.Warnings = []string{"the policy has no archive.url, so messages stamped ARCH stay in the database"}
	}
	return expanded, nil
}

func messageSearch(r policy.Reader, node *yamlfile.Node, hasArchive bool) ([]policy.SearchField, error) {
	if !hasArchive {
		return nil, node.Errorf("search finds archived messages, but the policy has no archive.url: add archive: {url: ./archive}")
	}
	fields, err := r.Search(node)
	for _, field := range fields {
		if slices.Contains(builtInSearch, strings.ToLower(field.Name)) {
			return nil, node.Get(field.Name).Errorf("messages can always be searched by %s: remove this field, or rename it", field.Name)
		}
	}
	return fields, err
}
