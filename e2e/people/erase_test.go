package people_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
)

func (tr *trial) subjectName() string { return "person" + when(tr.tenants && tr.numbers, "."+tr.home) }

func (tr *trial) prepare(id string) *erase.Request {
	request, err := erase.Prepare(tr.T.Context(), tr.Connect(), tr.Policy, tr.subjectName(), []string{id})
	require.NoError(tr.T, err)
	return request
}

func (tr *trial) record(request *erase.Request) {
	_, _, err := request.Record(tr.T.Context(), ledger.New(tr.Pool), "a test")
	require.NoError(tr.T, err)
}

// erase exports a person, and then erases them. It reports whether that has completed.
func (tr *trial) erase(p *person) bool {
	before := tr.stored()
	if tr.chance(3) {
		theirs := slices.DeleteFunc(slices.Clone(before), func(r row) bool { return !tr.owns(r, p) || !slices.Contains(tables, r.name()) || r.schema() != tr.home })
		held, name := pick(tr, theirs...), fmt.Sprint("case", len(tr.diary))
		tr.did("a hold", held)
		tr.Hold(name, held.table, "uid = "+held.values["uid"])
		tr.holds = append(tr.holds, name)
	}
	tr.did("an erasure", p.id)
	request := tr.prepare(p.id)
	foretold, err := request.DryRun(tr.T.Context())
	require.NoError(tr.T, err)
	tr.checkExport(before, p, foretold)
	tr.record(request)
	p.erased = true
	return tr.settle(before, p)
}

// settle carries the open requests on, and follows the remedies that they name, until they have completed or none is left.
func (tr *trial) settle(before []row, people ...*person) bool {
	for range 10 {
		waits := tr.carryOn()
		tr.diary = append(tr.diary, waits...)
		after := tr.stored()
		tr.checkOthers(before, after, people)
		if len(waits) == 0 {
			require.NoError(tr.T, receipt.Write(tr.T.Context(), ledger.New(tr.Connect()), tr.Policy, receipt.Options{}))
			tr.checkGone(after, people)
			return true
		}
		if p := people[0]; !tr.backups && !tr.isGivenAway(p.id) && tr.Int("SELECT count(*) FROM "+tr.home+".users WHERE id::text = $1", p.id) == 0 && tr.mayGiveAway() {
			tr.giveAway(p)
			before = tr.stored()
		}
		if !tr.remedy(waits) {
			if !strings.Contains(fmt.Sprint(waits), "expire") {
				tr.violation("an erasure waits with no remedy left: %q", waits)
			}
			tr.did("a wait for an expiry")
			return false
		}
	}
	tr.violation("the remedies never end")
	return false
}

// mayGiveAway is false while the ID is still the person's in a tenant that is yet to be listed.
func (tr *trial) mayGiveAway() bool { return !tr.tenants || tr.listed["tenants"] }

func (tr *trial) isGivenAway(id string) bool {
	return slices.ContainsFunc(tr.people, func(p *person) bool { return p.id == id && !p.erased && slices.Contains(p.schemas, tr.home) })
}

// carryOn does what follows a run, and returns what the requests then wait for.
func (tr *trial) carryOn() (waits []string) {
	ctx, pool := tr.T.Context(), tr.Connect()
	due, err := erase.Due(ctx, pool, tr.Policy)
	require.NoError(tr.T, err)
	for _, entry := range due {
		require.NoError(tr.T, erase.Kind.Do(ctx, attempt.Job{Pool: pool, Policy: tr.Policy, Token: entry.Token}))
	}
	open, err := ledger.New(pool).ErasureBook.OpenErasures(ctx)
	require.NoError(tr.T, err)
	for _, entry := range open {
		require.NotEmpty(tr.T, entry.Report.Waits, "VIOLATION: an open request names nothing")
		waits = append(waits, entry.Report.Waits...)
	}
	return waits
}

// Each remedy has the words that name it, and what they ask to have listed in the subject.
var (
	namesCopy     = regexp.MustCompile(`^(cold|recovered)\.\w+ `)
	namesView     = regexp.MustCompile(`REFRESH MATERIALIZED VIEW \S+`)
	namesAnything = map[string]*regexp.Regexp{
		"tenants":   regexp.MustCompile(`is another tenant's`),
		"transfers": regexp.MustCompile(`give \w+.transfers an entry`),
		"trail":     regexp.MustCompile(`trail got rows from a trigger`),
		"gone":      regexp.MustCompile(`gone has what rule`),
		"comments":  regexp.MustCompile(`comments refer to rows of \w+.comments`),
		"users":     regexp.MustCompile(`users refer to rows of \w+.users`),
	}
)

// remedy reports whether it has changed anything.
func (tr *trial) remedy(waits []string) bool {
	entries := len(tr.diary)
	for _, wait := range waits {
		for _, what := range []string{"tenants", "trail", "gone", "comments", "users", "transfers"} {
			if !tr.listed[what] && namesAnything[what].MatchString(wait) {
				tr.did("remedy: " + what)
				tr.listed[what] = true
			}
		}
		switch copied := namesCopy.FindStringSubmatch(wait); {
		case copied != nil && !slices.Contains(tr.copies, copied[1]):
			tr.did("remedy: " + copied[1])
			tr.copies = append(tr.copies, copied[1])
		case namesView.MatchString(wait):
			tr.did("remedy: refresh")
			tr.Exec(namesView.FindString(wait))
		case strings.Contains(wait, "hold ") && tr.holds != nil:
			tr.did("remedy: release")
			for _, hold := range tr.holds {
				tr.Release(hold)
			}
			tr.holds = nil
		}
	}
	tr.WritePolicy(tr.policy())
	if strings.Contains(fmt.Sprint(waits), "see ebb erasures review") {
		tr.decide()
	}
	return len(tr.diary) > entries
}

func (tr *trial) decide() {
	ctx, book := tr.T.Context(), ledger.New(tr.Pool)
	undecided, err := erase.ListUndecided(ctx, book)
	require.NoError(tr.T, err)
	for _, u := range undecided {
		require.Empty(tr.T, u.Row, "no history deletes a row while its request waits")
		if tr.isGivenAway(u.ID) {
			tr.did("remedy: dismiss", u.ID)
			_, err := erase.Decision{Subject: u.Subject, IDs: []string{u.ID}}.Record(ctx, book)
			require.NoError(tr.T, err)
		} else {
			tr.did("remedy: erase again", u.ID)
			tr.record(tr.prepare(u.ID))
		}
	}
}
