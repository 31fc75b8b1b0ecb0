package console

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/policy"
)

var unitParameters = []string{"match", "from", "to", "offset", "limit", "format"}

// unitsAnswer is ebb archive search --json, or --csv.
func (s *Server) unitsAnswer(w http.ResponseWriter, c call) error {
	q := lookup.Question{Query: search.Query{Rule: c.PathValue("rule"), Match: map[string][]string{}}}
	// A misspelt filter would otherwise answer with everyone's rows.
	for name, values := range c.Form {
		if !slices.Contains(unitParameters, name) || name != "match" && len(values) > 1 {
			return badRequest("a parameter is unknown or given twice: use %s, as in ?match=customer%%3D42", strings.Join(unitParameters, ", "))
		}
	}
	for _, match := range c.Form["match"] {
		name, value, ok := strings.Cut(match, "=")
		if !ok || name == "" {
			return badRequest("match is not name=value: write it like ?match=customer%%3D42")
		}
		q.Match[name] = append(q.Match[name], value)
	}
	limit, err := c.number("limit", 0)
	if err != nil {
		return err
	}
	q.Limit = int64(limit)
	format := c.Form.Get("format")
	if !slices.Contains([]string{"", "json", "csv"}, format) {
		return badRequest("format must be json or csv")
	}
	if err := c.readPeriodAndOffset(&q); err != nil {
		return err
	}
	return s.find(c, q, func(answer lookup.Answer) { writeUnits(w, answer, format == "csv") })
}

func (c call) readPeriodAndOffset(q *lookup.Question) error {
	for name, bound := range map[string]*time.Time{"from": &q.From, "to": &q.To} {
		var moment app.MomentFlag
		if text := c.Form.Get(name); text != "" {
			if err := moment.Set(text); err != nil {
				return badRequest("%s cannot be read: %v", name, err)
			}
			*bound = moment.UTC()
		}
	}
	offset, err := c.number("offset", 0)
	q.Offset = int64(offset)
	return err
}

// withArchive gives work its turn. The turn lasts while the answer is written, since that is when it takes the most memory.
func (s *Server) withArchive(c call, work func(lookup.Source) error) error {
	if s.NoLookups {
		return refusal{http.StatusForbidden, "lookups are turned off: this console was started with --no-lookups"}
	}
	p, err := c.db.Policy()
	if err != nil {
		return err
	}
	// A database that is down must not keep the others from their turn.
	pool, err := c.db.Pool(c.Context())
	if err != nil {
		return err
	}
	if !s.lookupRate.Allow() {
		return refusal{http.StatusTooManyRequests, fmt.Sprintf("the console serves %d lookups a minute: try again in a moment", s.Limits.LookupsPerMinute)}
	}
	if !s.lookups.take(c.Context(), s.Limits.Wait) {
		return refusal{http.StatusTooManyRequests, fmt.Sprintf("the console serves %d lookups at once, and is busy: try again in a moment", s.Limits.Lookups)}
	}
	defer s.lookups.release()
	switch err := work(lookup.Source{Pool: pool, Policy: p, TaskQueue: c.db.TaskQueue, Key: c.db.Key, Bounds: s.Limits.Search}); {
	case err != nil && c.Context().Err() != nil:
		return c.Context().Err()
	case lookup.IsMistake(err):
		return badRequest("%v", err)
	default:
		return err
	}
}

// find is the one way to archived rows, and logs each try before anything is shown.
func (s *Server) find(c call, q lookup.Question, show func(lookup.Answer)) error {
	began, values := time.Now(), 0
	for _, texts := range q.Match {
		values += len(texts)
		if slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) || strings.ContainsRune(text, 0) }) {
			return badRequest("a value is not text: send UTF-8, with no NUL")
		}
	}
	var p *policy.Policy
	log := func(status int, answer lookup.Answer) {
		rule, fields := loggedNames(p, q, answer)
		s.Log.Info("lookup", "database", c.db.Name, "rule", rule, "fields", fields, "values", values, "by_age", !q.From.IsZero() || !q.To.IsZero(),
			"units", len(answer.Units), "status", status, "client", c.RemoteAddr, "matches", answer.Total, "seconds", time.Since(began).Round(time.Millisecond).Seconds())
	}
	err := s.withArchive(c, func(source lookup.Source) error {
		if p = source.Policy; values > s.Limits.Values {
			return refusal{http.StatusUnprocessableEntity, fmt.Sprintf("a lookup may have %d values: ask for fewer at a time", s.Limits.Values)}
		}
		answer, err := source.Find(c.Context(), q)
		if err == nil {
			log(http.StatusOK, answer)
			show(answer)
		}
		return err
	})
	if err != nil {
		log(s.refusalOf(err).Status, lookup.Answer{})
	}
	return err
}

// loggedNames has only the names that the policy or the archive knows, since any other may be a value in the wrong place. The policy may be nil.
func loggedNames(p *policy.Policy, q lookup.Question, answer lookup.Answer) (rule, fields string) {
	const unknown = "?"
	var known []string
	if rule = unknown; len(answer.Picks) > 0 {
		rule, known = q.Rule, answer.Picks[0].Tables[0].ColumnNames()
	}
	if p != nil && p.Rule(q.Rule) != nil {
		written := p.Rule(q.Rule)
		if rule == unknown {
			rule = written.WrittenName()
		}
		for _, field := range written.Search {
			known = append(known, field.Name)
		}
	}
	names := slices.Sorted(maps.Keys(q.Match))
	for i, name := range names {
		if !slices.Contains(known, name) {
			names[i] = unknown
		}
	}
	return rule, strings.Join(names, ",")
}

func writeUnits(w http.ResponseWriter, answer lookup.Answer, asCSV bool) {
	w.Header().Set("X-Total-Count", number(answer.Total))
	w.Header().Set("Content-Type", "application/json")
	write := writeUnitsJSON
	if asCSV {
		write = writeUnitsCSV
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	}
	out := bufio.NewWriter(w)
	if errors.Join(write(out, answer), out.Flush()) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
}

func writeUnitsCSV(w io.Writer, answer lookup.Answer) error {
	lines, err := report.NewUnitsCSV(w, answer.Picks)
	for i := 0; err == nil && i < len(answer.Units); i++ {
		err = lines.Add(answer.Units[i])
	}
	return errors.Join(err, lines.Close())
}

// writeUnitsJSON encodes one unit at a time, to save memory. The writer keeps its first error for Flush.
func writeUnitsJSON(w io.Writer, answer lookup.Answer) error {
	fmt.Fprint(w, `{"units": [`)
	separator := ""
	for _, unit := range answer.Units {
		line, err := json.Marshal(unit)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n  %s", separator, line)
		separator = ","
	}
	fmt.Fprint(w, "\n]")
	if len(answer.Notes) > 0 {
		notes, _ := json.Marshal(answer.Notes) // strings always encode
		fmt.Fprintf(w, `, "notes": %s`, notes)
	}
	fmt.Fprintln(w, "}")
	return nil
}
