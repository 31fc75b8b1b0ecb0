package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

// Names by which other packages know the message store.
const (
	MessagesSchema          = "ebb_messages"
	MessagesArchiveRule     = "messages-archive"
	SyncMessagesArchiveRule = "messages-archive-sync"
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

// Messages is the key stores.messages.
type Messages struct {
	// Async, Sync and SyncError say how long a final message stays.
	Async, Sync, SyncError Keep
}

func (r reader) messages(node *yamlfile.Node, archive Archive, pace Pace) (*Messages, []Rule, error) {
	fields, err := node.Fields(messagesKeys)
	if err != nil {
		return nil, nil, err
	}
	store := messageStore{at: r.at(node), pace: pace, hasArchive: archive.URL != "", keep: map[string]Keep{}}
	for key, days := range messagePeriods {
		store.keep[key] = Keep{Period: Period{Days: days}}
	}
	for _, field := range fields {
		switch field.Name {
		case "search":
			store.search, err = r.messageSearch(field, store.hasArchive)
		case "pace":
			store.pace, err = r.pace(field, pace)
		case "switch":
			store.switchAbove, err = switchAbove(field)
		default:
			store.keep[field.Name], err = r.fixedKeep(field)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if keep := store.keep["keep_history"]; !keep.Forever && keep.Period.Months == 0 && keep.Period.Days+int(keep.Period.Rest/day) < leastHistoryDays {
		return nil, nil, node.Get("keep_history").Errorf("keep_history of %s is under %d days, and duplicate checks rely on history: give at least %[2]dd",
			keep.Period, leastHistoryDays)
	}
	return &Messages{Async: store.keep["keep_async"], Sync: store.keep["keep_sync"], SyncError: store.keep["keep_sync_error"]}, store.rules(), nil
}

func (r reader) messageSearch(node *yamlfile.Node, hasArchive bool) ([]SearchField, error) {
	if !hasArchive {
		return nil, node.Errorf("search finds archived messages, but the policy has no archive.url: add archive: {url: ./archive}")
	}
	fields, err := r.search(node)
	for _, field := range fields {
		if slices.Contains(builtInSearch, strings.ToLower(field.Name)) {
			return nil, node.Get(field.Name).Errorf("messages can always be searched by %s: remove this field, or rename it", field.Name)
		}
	}
	return fields, err
}
