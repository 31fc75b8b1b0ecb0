package erase

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// notes is what one attempt at a request hands to the next. It holds for the tables as this ledger has seen them, and so is not in the archive's list.
type notes struct {
	// Spent says from when each ID no longer stands for the person. Whoever has it then may be someone else.
	Spent []spending `json:"spent,omitempty"`
	// SpentIn is the last transaction that had ended when the first ID was spent.
	SpentIn string `json:"spent_in,omitempty"`
	// Crossed says when each place was first done. In one that is listed later, no ID was spent before that, unless it has a new account.
	Crossed map[string]time.Time `json:"crossed"`
	// Chosen has the primary keys of the rows that wait, and Exposed of those that the erasure's changes may hide.
	Chosen  parentKeys `json:"chosen"`
	Exposed parentKeys `json:"exposed"`
	// Unkeyed names the places whose waiting rows cannot be remembered one by one. No ID is spent there.
	Unkeyed []string `json:"unkeyed,omitempty"`
	// Reissued has, for such a place, the people whose IDs a new account has had since. Theirs are spent there too.
	Reissued map[string]format.RowSet `json:"reissued,omitempty"`
	// Overtaken has, for a place that was listed later, the people whose IDs had a new account by then.
	Overtaken map[string]format.RowSet `json:"overtaken,omitempty"`
	// Views has the file that each materialized view had when rows were last erased.
	Views map[uint32]uint32 `json:"views"`
	// Clean lists the archives that have been done.
	Clean []string `json:"clean,omitempty"`

	// AgainAfter is the request's, once these notes have been started anew for it. The first StaleKeys of its keys are from before.
	AgainAfter time.Time `json:"again_after,omitzero"`
	StaleKeys  int       `json:"stale_keys,omitempty"`
	// again means that only people who are recognised are erased.
	again bool
	// lapses are the request's. What was archived in one may be a stranger's, for each of everyone.
	lapses   []ledger.Lapse
	everyone format.RowSet
	// keyLapses are those in which the keys of the people's rows may have been a stranger's. Asking again does not settle that.
	keyLapses []ledger.Lapse
	// stored is the judgement of the notes that the ledger has.
	stored string
}

type spending struct {
	At     time.Time     `json:"at"`
	People format.RowSet `json:"people"`
}

func newNotes() *notes {
	return &notes{Crossed: map[string]time.Time{}, Chosen: parentKeys{}, Exposed: parentKeys{}, Views: map[uint32]uint32{},
		Reissued: map[string]format.RowSet{}, Overtaken: map[string]format.RowSet{}}
}

// judgement encodes the notes that bear on which archived rows are the people's.
func (n *notes) judgement() string {
	bearing := *n
	bearing.SpentIn, bearing.Exposed, bearing.Views, bearing.Clean = "", nil, nil, nil
	encoded, _ := json.Marshal(bearing) // these always encode
	return string(encoded)
}

func (n *notes) spend(people format.RowSet, at time.Time) {
	if people = people.Without(n.spentBefore(endOfTime)); people.Count() > 0 {
		n.Spent = append(n.Spent, spending{at, people})
	}
}

func (n *notes) revive(people format.RowSet) {
	for i := range n.Spent {
		n.Spent[i].People = n.Spent[i].People.Without(people)
	}
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func (n *notes) spentBefore(moment time.Time) (people format.RowSet) {
	for _, each := range n.Spent {
		if each.At.Before(moment) {
			people = people.With(each.People)
		}
	}
	return people
}

func (n *notes) hasCrossed(at *place) bool {
	_, known := n.Crossed[at.name]
	return known
}

func (n *notes) lapsed(moment time.Time) bool { return during(n.lapses, moment) }

func during(lapses []ledger.Lapse, moment time.Time) bool {
	return slices.ContainsFunc(lapses, func(lapse ledger.Lapse) bool { return moment.After(lapse.From) && moment.Before(lapse.To) })
}

// spentIn returns the people whose IDs may be others' in the rows that a place had at some moment.
func (n *notes) spentIn(at *place, moment time.Time) format.RowSet {
	crossed, known := n.Crossed[at.name]
	switch {
	case n.lapsed(moment):
		return n.everyone
	case slices.Contains(n.Unkeyed, at.name), !n.again && !known:
		return n.spentBefore(moment).Within(n.Reissued[at.name])
	case !n.again && !crossed.Before(moment):
		return n.spentBefore(moment).Within(n.Overtaken[at.name])
	}
	return n.spentBefore(moment)
}

func (p *people) everyone() format.RowSet { return format.AllRows(int64(len(p.ids))) }

// label ties what is encrypted to its request, so that no edit of a record can turn its IDs on another subject.
func label(record ledger.ErasureRecord) string {
	return "erasure " + record.Token + " " + record.Subject
}

func encrypt[Plain []string | parentKeys | *notes](key secret.Key, record ledger.ErasureRecord, value Plain) []byte {
	plain, _ := json.Marshal(value) // these always encode
	return key.Encrypt(label(record), plain)
}

func decryptInto[Plain []string | parentKeys | notes](key secret.Key, record ledger.ErasureRecord, encrypted []byte, value *Plain) error {
	if record.Key != key.Fingerprint() {
		return wrongKey(key, record.Key)
	}
	plain, err := key.Decrypt(label(record), encrypted)
	if err == nil {
		err = json.Unmarshal(plain, value)
	}
	if err != nil {
		return fmt.Errorf("the record of erasure %s cannot be read (%w): bring it back from a backup", record.Token, err)
	}
	return nil
}

func idsOf(key secret.Key, record ledger.ErasureRecord) (ids []string, err error) {
	err = decryptInto(key, record, record.IDs, &ids)
	return ids, err
}

// peopleOf decrypts all that a request knows.
func peopleOf(key secret.Key, entry ledger.Erasure) (*people, error) {
	ids, err := idsOf(key, entry.ErasureRecord)
	who := newPeople(ids)
	if err == nil && entry.Notes != nil {
		err = decryptInto(key, entry.ErasureRecord, entry.Notes, who.notes)
	}
	if err != nil {
		return nil, err
	}
	who.notes.stored = who.notes.judgement()
	if after := entry.AgainAfter; after != nil && !after.Equal(who.notes.AgainAfter) {
		spent := who.notes.Spent
		who.notes = newNotes()
		who.notes.Spent, who.notes.AgainAfter, who.notes.StaleKeys = spent, *after, len(entry.ParentKeys)
		who.notes.spend(who.everyone(), *after)
	}
	who.notes.again, who.notes.lapses, who.notes.everyone = entry.AgainAfter != nil, entry.Lapses, who.everyone()
	who.notes.keyLapses = entry.Lapses
	for i, encrypted := range entry.ParentKeys {
		var keys parentKeys
		if err := decryptInto(key, entry.ErasureRecord, encrypted, &keys); err != nil {
			return nil, err
		}
		if i < who.notes.StaleKeys {
			// Those numbers may have been given out again. The keys of deleted parents stay, since a child may be back without its parent.
			maps.DeleteFunc(keys, func(name string, _ [][]string) bool { return name != marks && strings.HasPrefix(name, "#") })
			who.stale.add(keys)
		}
		who.ring.add(keys)
	}
	return who, nil
}
