package console

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/policy"
)

const (
	unitsListed = 20
	// fieldPrefix keeps a field's input apart from the form's others.
	fieldPrefix = "field:"
)

// lookupView is the form, and what it has found. The form is sent by POST, so that no key is in an address.
type lookupView struct {
	Action string
	Rules  []ruleChoice
	// Rule is as the policy writes it, and Name that of the tenant's rule if it is a template.
	Rule, Name string
	IsTemplate bool
	Tenant     string
	Tenants    []string
	Fields     []field
	From, To   string
	Mistake    string
	// Found is nil until a lookup has succeeded.
	Found *found
}

type ruleChoice struct{ Name, Link string }

type field struct{ Name, Value string }

type found struct {
	Records            []record
	Total, First, Last int64
	// Earlier and Later are offsets, or -1.
	Earlier, Later int64
	Notes          []string
	// Restore is nil where the query might also put back units that the page leaves out.
	Restore *fleet.Command
}

func (s *Server) lookupPage(w http.ResponseWriter, c call) error {
	if s.NoLookups {
		return s.withArchive(c, nil)
	}
	p, err := c.db.Policy()
	if err != nil {
		return err
	}
	view := lookupViewOf(c, p)
	if view.IsTemplate {
		if view.Tenants, err = tenantsOf(c, p.Written(view.Rule)); err != nil {
			return err
		}
	}
	switch {
	case view.Name == "":
	case c.Method == http.MethodPost:
		if err = s.lookUp(w, c, p, &view); err == nil {
			return nil
		}
	default:
		err = s.withArchive(c, func(source lookup.Source) error {
			names, err := source.Names(c.Context(), view.Name)
			for _, name := range names {
				view.Fields = append(view.Fields, field{Name: name})
			}
			return err
		})
	}
	status := http.StatusOK
	if err != nil {
		refused := s.refusalOf(err)
		status, view.Mistake = refused.Status, refused.Message
	}
	writePage(s, w, c, status, "lookup", view)
	return nil
}

func lookupViewOf(c call, p *policy.Policy) lookupView {
	view := lookupView{Action: c.link("lookup"), Rule: c.Form.Get("rule"), Tenant: strings.TrimSpace(c.Form.Get("tenant"))}
	for _, rule := range p.AsWritten() {
		if rule.Action == policy.ActionArchive {
			view.Rules = append(view.Rules, ruleChoice{rule.Name, view.Action + "?rule=" + url.QueryEscape(rule.Name)})
		}
	}
	if view.Rule == "" && len(view.Rules) > 0 {
		view.Rule = view.Rules[0].Name
	}
	view.Name = view.Rule
	if template := p.Written(view.Rule); template != nil && template.Schemas != nil {
		if view.IsTemplate, view.Name = true, ""; view.Tenant != "" {
			view.Name = template.NameIn(view.Tenant)
		}
	}
	return view
}

func tenantsOf(c call, template *policy.Rule) ([]string, error) {
	return fleet.Ask(c.Context(), c.db, func(ctx context.Context, pool *pgxpool.Pool, _ *ledger.Ledger) ([]string, error) {
		schemas, err := catalog.Schemas(ctx, pool)
		return slices.DeleteFunc(schemas, func(schema string) bool { return !template.Matches(schema) }), err
	})
}

// lookUp writes the page or the download, unless it returns an error.
func (s *Server) lookUp(w http.ResponseWriter, c call, p *policy.Policy, view *lookupView) error {
	q := lookup.Question{Query: search.Query{Rule: view.Name, Match: map[string][]string{}}, Limit: unitsListed}
	view.From, view.To = c.Form.Get("from"), c.Form.Get("to")
	for _, input := range slices.Sorted(maps.Keys(c.PostForm)) {
		name, isField := strings.CutPrefix(input, fieldPrefix)
		if !isField {
			continue
		}
		value := c.PostForm.Get(input)
		view.Fields = append(view.Fields, field{name, value})
		// Space around a pasted value is seldom meant, but may be.
		if bare := strings.TrimSpace(value); bare != "" {
			q.Match[name] = slices.Compact([]string{bare, value})
		}
	}
	if err := c.readPeriodAndOffset(&q); err != nil {
		return err
	}
	if len(q.Match) == 0 && q.From.IsZero() && q.To.IsZero() {
		return badRequest("type a value into one of the fields, or choose a period")
	}
	if format := c.PostForm.Get("format"); format == "csv" || format == "json" {
		q.Offset, q.Limit = 0, 0
		return s.find(c, q, func(answer lookup.Answer) {
			w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="archived-%s.%s"`, time.Now().UTC().Format("20060102-150405"), format))
			writeUnits(w, answer, format == "csv")
		})
	}
	return s.find(c, q, func(answer lookup.Answer) {
		view.Found = foundOf(c.db, p, q, answer)
		writePage(s, w, c, http.StatusOK, "lookup", view)
	})
}

func foundOf(db *fleet.Database, p *policy.Policy, q lookup.Question, answer lookup.Answer) *found {
	f := &found{
		Total: answer.Total, First: q.Offset + 1, Last: q.Offset + int64(len(answer.Units)), Earlier: -1, Later: -1,
		Notes: answer.Notes,
	}
	if !answer.Screened {
		f.Restore = new(restoreCommand(db, q.Query))
	}
	if q.Offset > 0 {
		f.Earlier = max(0, min(q.Offset, f.Total)-unitsListed)
	}
	if f.Last < f.Total {
		f.Later = f.Last
	}
	for _, unit := range answer.Units {
		r := recordOf(unit)
		if own, exact := queryFor(unit, p.Rule(q.Rule), answer.Picks); exact {
			r.Restore = new(restoreCommand(db, own))
		}
		f.Records = append(f.Records, r)
	}
	return f
}

// queryFor chooses one unit, if its key can. The rule may be nil.
func queryFor(unit search.Unit, rule *policy.Rule, picks []*search.Pick) (q search.Query, exact bool) {
	q = search.Query{Rule: unit.Rule, Match: map[string][]string{}}
	for _, column := range unit.Root.Table.Key {
		if rule != nil && slices.ContainsFunc(rule.Search, func(f policy.SearchField) bool { return f.Name == column && f.Value.SQL != column }) || strings.Contains(column, "=") {
			return q, false // --match would take the name for something else
		}
		value, _ := unit.Root.Get(column)
		q.Match[column] = []string{value}
	}
	// By its key alone, a restore would choose the later row that has taken it.
	if slices.ContainsFunc(picks, func(pick *search.Pick) bool { return pick.Manifest.Segment == unit.Segment && pick.KeyReused }) {
		q.From, q.To = unit.Age, unit.Age.Add(time.Microsecond)
	}
	return q, len(q.Match) > 0
}

func restoreCommand(db *fleet.Database, q search.Query) fleet.Command {
	args := []string{"restore", "--rule", q.Rule}
	for _, name := range slices.Sorted(maps.Keys(q.Match)) {
		for _, value := range q.Match[name] {
			args = append(args, "--match", name+"="+value)
		}
	}
	if !q.From.IsZero() {
		args = append(args, "--from", q.From.Format(time.RFC3339Nano))
	}
	if !q.To.IsZero() {
		args = append(args, "--to", q.To.Format(time.RFC3339Nano))
	}
	return db.Command(args...)
}
