package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

// spell returns each ID as a type spells it, and the place of the first that does not fit, or -1.
func (s *subject) spell(ctx context.Context, ids []string, loose, exact string) (spelt []string, misfit int, err error) {
	var fits []bool
	err = postgres.Read(ctx, s.pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf(`
			SELECT array_agg(concat(id::%[1]s) ORDER BY n), array_agg(id::%[2]s = id::%[1]s ORDER BY n) FROM unnest($1::text[]) WITH ORDINALITY AS given(id, n)`,
			loose, exact), ids).Scan(&spelt, &fits)
	})
	if code := postgres.Code(err); !pgerrcode.IsDataException(code) && !pgerrcode.IsIntegrityConstraintViolation(code) {
		return spelt, slices.Index(fits, false), err
	}
	half := len(ids) / 2
	if half == 0 {
		return nil, 0, nil
	}
	if _, misfit, err = s.spell(ctx, ids[:half], loose, exact); misfit >= 0 || err != nil {
		return nil, misfit, err
	}
	_, misfit, err = s.spell(ctx, ids[half:], loose, exact)
	return nil, half + misfit, err
}

// spellIDs gives each place its values. Where IDs are kept as text, it also looks for them as the
// other places spell them, or a UUID in capitals would be found in one table and missed in the next.
func (s *subject) spellIDs(ctx context.Context) error {
	spellings := make([][]string, len(s.places))
	for i, at := range s.places {
		spelt, misfit, err := s.spell(ctx, s.ids, at.types[0], at.exactType)
		if err != nil {
			return err
		}
		if misfit >= 0 {
			return at.At.Errorf("ID number %d is not a value of type %s, by which %s knows a %s: correct it", misfit+1, at.exactType, at.table, s.Name)
		}
		spellings[i] = spelt
		if at.folded, err = s.fold(ctx, at); err != nil {
			return err
		}
	}
	for i, at := range s.places {
		numbers := map[string]int{}
		for j, other := range s.places {
			if i != j && (!at.textual || other.textual) {
				continue
			}
			texts := spellings[j]
			if i == j {
				texts = slices.Concat(texts, at.folded)
			}
			for n, text := range texts {
				person := n % len(s.ids)
				if _, known := numbers[text]; !known {
					numbers[text], at.values, at.people = len(at.values), append(at.values, []string{text}), append(at.people, nil)
				}
				if !slices.Contains(at.people[numbers[text]], person) {
					at.people[numbers[text]] = append(at.people[numbers[text]], person)
				}
			}
		}
	}
	return nil
}

// fold puts each ID through a by such as lower(email). It returns nil if by is of another kind.
func (s *subject) fold(ctx context.Context, at *place) (folded []string, err error) {
	columns := mentions(at.table, at.compared())
	if at.columns != nil || !at.textual || at.inArray || len(columns) != 1 {
		return nil, nil
	}
	const sample = "Mixed.Case@example.org"
	err = postgres.Read(ctx, s.pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT array_agg(concat(%s) ORDER BY ebb_n) FROM unnest($1::text[]) WITH ORDINALITY AS %s(%s, ebb_n)",
			at.compared(), postgres.Ident(at.table.Name), postgres.Ident(columns[0])), append([]string{sample}, s.ids...)).Scan(&folded)
	})
	if postgres.Code(err) != "" && !postgres.IsTransient(err) || err == nil && (folded[0] == sample || !strings.EqualFold(folded[0], sample)) {
		return nil, nil // it makes something else of its column than an ID
	}
	if err != nil {
		return nil, err
	}
	for person, id := range s.ids {
		if !strings.EqualFold(folded[person+1], strings.TrimSpace(id)) {
			folded[person+1] = id
		}
	}
	return folded[1:], nil
}

func (at *place) ignoresCase() bool {
	return at.types[0] == "citext" || strings.HasSuffix(at.types[0], ".citext")
}

// checkSpellings refuses an ID on which the tables disagree, since the erasure would miss rows or take
// someone else's. It asks the unique text columns, which have each person once and are quick to search.
func (s *subject) checkSpellings(ctx context.Context) error {
	given := map[string]bool{}
	for _, id := range s.ids {
		given[id] = true
	}
	exact := slices.IndexFunc(s.places, func(at *place) bool { return at.textual && !at.ignoresCase() && at.folded == nil })
	folding := slices.IndexFunc(s.places, func(at *place) bool { return at.folded != nil })
	for _, at := range s.places {
		if exact < 0 || !at.textual || at.columns == nil || at.inArray {
			continue
		}
		by := at.lookup
		if folding >= 0 {
			by.terms, by.values = []string{"lower(" + at.compared() + ")"}, nil
			for _, value := range at.values {
				by.values = append(by.values, []string{strings.ToLower(value[0])})
			}
		}
		stored, err := s.storedSpellings(ctx, at, &by)
		if err != nil {
			return err
		}
		for person, spellings := range stored {
			switch {
			case !slices.ContainsFunc(spellings, func(text string) bool { return !given[text] }):
			case folding >= 0 && !at.ignoresCase():
				return at.At.Errorf("%s has ID number %d in other capitals, which the by of %s takes for the same: "+
					"give that spelling too if it is the same person, or else have both entries compare alike", at.table, person+1, s.places[folding].table)
			case len(spellings) > 1:
				return at.At.Errorf("ID number %d matches two rows of %s, which are spelt differently and which another table's type takes for one: "+
					"give both spellings if they are one person, or else cast that table's column to text in by", person+1, at.table)
			case at.ignoresCase() && strings.EqualFold(spellings[0], s.ids[person]):
				return at.At.Errorf("%s has ID number %d in other capitals, and %s compares text exactly, so its rows could be missed: "+
					"give that spelling too, or cast its column to citext in by", at.table, person+1, s.places[exact].table)
			}
		}
	}
	return nil
}

// storedSpellings lists for each person the values that match in a place, or nothing if its column is not unique.
func (s *subject) storedSpellings(ctx context.Context, at *place, by *lookup) (stored [][]string, err error) {
	err = postgres.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, s.pool, search.QueryTimeout, func(tx pgx.Tx) error {
			stored = make([][]string, len(s.ids))
			var unique bool
			err := tx.QueryRow(ctx, `
				SELECT EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
					WHERE indrelid = $1 AND attname = $2 AND indisunique AND indnkeyatts = 1 AND indpred IS NULL)`, at.table.OID, at.columns[0]).Scan(&unique)
			if err != nil || !unique {
				return err
			}
			if err := supply(ctx, tx, by); err != nil {
				return err
			}
			var value int
			var text string
			rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_number - 1, %s::text FROM %s%s", at.compared(), at.table.SQL(), by.join()))
			_, err = pgx.ForEachRow(rows, []any{&value, &text}, func() error {
				for _, person := range at.people[value] {
					if !slices.Contains(stored[person], text) {
						stored[person] = append(stored[person], text)
					}
				}
				return nil
			})
			return err
		})
	})
	return stored, err
}

// checkTenantFor refuses a number that each tenant may have given to another person.
func (s *subject) checkTenantFor(command string) error {
	for _, at := range s.places {
		if s.Tenant == "" && at.Tenant.Schema != "" && at.isInteger() &&
			slices.ContainsFunc(s.places, func(other *place) bool { return other.Tenant.Schema != "" && other.Tenant.Schema != at.Tenant.Schema }) {
			return refusal("each tenant may have given such a number to another %s: %s %[1]s.SCHEMA for one tenant, or %[1]s.* if the number means the same in all", s.Name, command)
		}
	}
	return nil
}
