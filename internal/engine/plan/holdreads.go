package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// A hold's condition can read other rows than the one that it judges. This file keeps those as they are, or the hold could shrink.

// heldTable is a hold's table, and what its condition reads.
type heldTable struct {
	*catalog.Table
	reads.Reads
	// blindTo names a table that the condition reads and whose rows were moved along with this one's, or is "".
	blindTo string
}

// holdStudies has a heldTable for each hold that a plan's rules have met.
type holdStudies struct{ byHold sync.Map }

func (s *holdStudies) of(hold ledger.HoldCondition) (heldTable, bool) {
	hold.Broken = ""
	found, known := s.byHold.Load(hold)
	held, _ := found.(heldTable)
	return held, known
}

// study analyses the holds that are new to the plan.
func (s *holdStudies) study(ctx context.Context, analyzer *reads.Analyzer, holds []ledger.HoldCondition) error {
	unknown := slices.DeleteFunc(slices.Clone(holds), func(hold ledger.HoldCondition) bool {
		_, known := s.of(hold)
		return known || hold.Table == 0
	})
	if len(unknown) == 0 {
		return nil
	}
	return analyzer.OutsideTenant(ctx, func(a *reads.Analyzer) error {
		// Thousands of holds often differ only in their constants, which matter only where other rows are read.
		byShape := map[string]heldTable{}
		for _, hold := range unknown {
			shape := fmt.Sprint(hold.Table, hold.Alias, policy.Shape(hold.Where))
			held, known := byShape[shape]
			if !known || len(held.Sources) > 0 {
				var err error
				if held, err = studyHold(ctx, a, hold); err != nil {
					return err
				}
			}
			byShape[shape], hold.Broken = held, ""
			s.byHold.Store(hold, held)
		}
		return nil
	})
}

func studyHold(ctx context.Context, a *reads.Analyzer, hold ledger.HoldCondition) (held heldTable, err error) {
	if held.Table, err = a.Tables().Table(ctx, hold.Table); err != nil {
		return held, err
	}
	if hold.Broken == "" {
		held.Reads, err = a.Of(ctx, held.Table, hold.Alias, hold.Where)
		for i := 0; err == nil && held.blindTo == "" && i < len(held.Sources); i++ {
			source := held.Sources[i].Table
			var moved bool
			if moved, err = ledger.HasMoved(ctx, a.Tx(), source, held.Schema); moved {
				held.blindTo = source.Display
			}
		}
		return held, err
	}
	// It may be mended, and must then find all that it read when it was placed.
	meant, err := resolve.TablesMeant(hold)
	if err != nil {
		return held, err
	}
	held.Reads, err = a.OfText(ctx, strings.Join(append([]string{hold.Where}, meant...), "; TABLE "), "")
	return held, err
}

// disturbs reports whether the rule could change what a hold reads. It could, for all that the plan knows of a hold that it has not met.
func (r *Rule) disturbs(hold ledger.HoldCondition) bool {
	held, known := r.studies.of(hold)
	if !known {
		return reads.MayReadOtherRows(hold.Where)
	}
	return slices.ContainsFunc(held.Sources, func(source reads.Source) bool {
		return slices.ContainsFunc(r.Writes, func(w Write) bool { return w.Alters(source.Table, source.Columns) })
	})
}

// addRowsRead keeps the units whose removal or change could alter what a hold matches.
func (q *Query) addRowsRead(hold ledger.HoldCondition) {
	held, known := q.studies.of(hold)
	if !known && q.disturbs(hold) {
		q.addHeld(q.Root, "true")
	}
	if q.binds(hold) {
		q.reads = append(q.reads, held.Reads)
	}
	if q.binds(hold) && held.blindTo != "" {
		whole := hold
		whole.Where = "true"
		q.addHold(whole)
		q.Deferrals = append(q.Deferrals, Deferral{Hold: hold.Name, Table: held.Display, Whole: true, BlindTo: held.blindTo})
	}
	for _, source := range held.Sources {
		for _, w := range q.Writes {
			if !w.Alters(source.Table, source.Columns) {
				continue
			}
			read := ""
			switch w.Effect {
			case Hides:
				q.readBy = fmt.Sprintf("hold %q", hold.Name)
				continue
			case Adds:
				q.addHeld(q.Root, "true")
			default:
				read = q.rowsRead(w, source)
				q.addHeld(w.node, cond.About(q.AliasOf(w.node), w.Table, source.Table.OID, w.Table.Name, cond.OrTrue(read)))
			}
			if deferral := (Deferral{Hold: hold.Name, Table: source.Table.Display, Whole: read == "", Unseen: held.Unseen}); !slices.Contains(q.Deferrals, deferral) {
				q.Deferrals = append(q.Deferrals, deferral)
			}
		}
	}
}

// rowsRead is true for a row that a source has, or would have after a write. It knows the row by its table's name, and is "" for all.
func (q *Query) rowsRead(w Write, source reads.Source) string {
	changed, newRow := q.changedIn(w.Table), q.action.newRow()
	var terms []string
	for _, term := range source.Filter {
		unknowable := func(name string) bool {
			column := w.Table.Column(name)
			return column == nil || w.Effect == Changes && slices.Contains(changed, name) && (newRow == "" || column.Generated)
		}
		if !slices.ContainsFunc(term.Columns, unknowable) {
			terms = append(terms, term.SQL)
		}
	}
	if terms == nil {
		return ""
	}
	filter := cond.And(terms...)
	read := cond.Alone(postgres.Ident(w.Table.Name), reads.FilterAlias, filter)
	if newRow != "" {
		read += " OR " + cond.Exists(fmt.Sprintf("(SELECT %s) AS %s", newRow, reads.FilterAlias), filter, true)
	}
	return read
}

// Deferral says that a rule leaves rows of a table as they are, because a hold reads them.
type Deferral struct {
	Hold, Table string
	// Whole means that the hold's condition does not narrow those rows down.
	Whole bool
	// BlindTo is set where the rows are moved ones. It names a table that the hold reads, and whose rows have moved too.
	BlindTo string
	// Unseen names a function of the hold's that may read any table.
	Unseen string
}

// DeferralsBy tells which rows one hold keeps from the rule by reading them.
func (r *Rule) DeferralsBy(hold ledger.HoldCondition) []Deferral {
	if held, _ := r.studies.of(hold); held.blindTo == "" && !r.disturbs(hold) {
		return nil
	}
	return r.Under([]ledger.HoldCondition{hold}).Deferrals
}

// Cause says what the deferral does to a rule.
func (d Deferral) Cause(rule string) string {
	if d.BlindTo != "" {
		return fmt.Sprintf("hold %q reads %s, but not the rows that were moved from there, so rule %q changes nothing in %s while the hold is in force", d.Hold, d.BlindTo, rule, d.Table)
	}
	if d.Unseen != "" {
		return fmt.Sprintf("hold %q calls %s, whose text does not show which tables it reads, and may read all of %s, so rule %q changes nothing there while the hold is in force",
			d.Hold, d.Unseen, d.Table, rule)
	}
	if d.Whole {
		return fmt.Sprintf("hold %q reads all of %s, so rule %q changes nothing there while the hold is in force", d.Hold, d.Table, rule)
	}
	return fmt.Sprintf("hold %q reads some rows of %s, so rule %q leaves those as they are while the hold is in force", d.Hold, d.Table, rule)
}

// DeferralRemedy lets a rule go on beside such a hold.
const DeferralRemedy = "to free them, replace it with a hold that lists the keys of its rows"
