package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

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
	exact := slices.IndexFunc(s.places, func(at *place) bool { return at.textual && !at.ignoresCase() })
	for _, at := range s.places {
		if exact < 0 || !at.textual || at.columns == nil {
			continue
		}
		stored, err := s.storedSpellings(ctx, at)
		if err != nil {
			return err
		}
		for person, spellings := range stored {
			switch {
			case !slices.ContainsFunc(spellings, func(text string) bool { return !given[text] }):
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
func (s *subject) storedSpellings(ctx context.Context, at *place) (stored [][]string, err error) {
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
			if err := at.supply(ctx, tx); err != nil {
				return err
			}
			var value int
			var text string
			rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_number - 1, %[1]s::text FROM %[2]s JOIN %[3]s ON %[1]s = %[4]s", at.compared(), at.table.SQL(), at.from(), at.typed()))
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
