package draft

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/postgres"
)

var (
	// ageNames lists what the names of ages look like, the best first: a row's life counts from its end.
	ageNames = []*regexp.Regexp{
		regexp.MustCompile(`(?i)expir|valid_?until`),
		regexp.MustCompile(`(?i)finish|complet|final|(^|_)end(ed)?(_|$)|closed|processed`),
		regexp.MustCompile(`(?i)creat|insert|persist|logged|occur|receiv|seen|sent`),
		regexp.MustCompile(`(?i)updat|modif|chang|start`),
	}
	// countNames are the names of numbers that may count from 1970.
	countNames = regexp.MustCompile(`(?i)(^|_)(at|on|ts|time|timestamp|date|clock|epoch|created|updated|expires|expiry)(_|$)`)
)

// ageGuess is a column that could be a rule's age.
type ageGuess struct {
	column catalog.Column
	// unit is set for a number.
	unit    string
	zoned   bool
	indexed bool
	// rank is an index into ageNames, or its length.
	rank int
}

// guessAges lists a table's possible ages, the likeliest first.
func guessAges(ctx context.Context, tx pgx.Tx, table *catalog.Table) (guesses []ageGuess, err error) {
	for _, column := range table.Columns {
		guess := ageGuess{column: column, indexed: len(table.Unindexed([]string{column.Name})) == 0}
		switch column.BaseType {
		case pgtype.TimestamptzOID:
		case pgtype.TimestampOID, pgtype.DateOID:
			guess.zoned = true
		case pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float8OID:
			if guess.unit, err = guessUnit(ctx, tx, table, column); err != nil {
				return nil, err
			}
			if guess.unit == "" {
				continue
			}
		default:
			continue
		}
		guess.rank = slices.IndexFunc(ageNames, func(names *regexp.Regexp) bool { return names.MatchString(column.Name) })
		if guess.rank < 0 {
			guess.rank = len(ageNames)
		}
		guesses = append(guesses, guess)
	}
	score := func(g ageGuess) int {
		switch {
		case g.column.Name == table.Members[0].RangeKey:
			return -1
		case g.indexed:
			return 2 * g.rank
		}
		return 2*g.rank + 1
	}
	slices.SortStableFunc(guesses, func(a, b ageGuess) int { return score(a) - score(b) })
	return guesses, nil
}

// guessUnit returns the unit in which some of a number's values are times between 2001 and 2096, or "".
func guessUnit(ctx context.Context, tx pgx.Tx, table *catalog.Table, column catalog.Column) (string, error) {
	if !countNames.MatchString(column.Name) || !table.Members[0].CanSelect || table.Members[0].RowSecurity {
		return "", nil
	}
	var value float64
	err := pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		return savepoint.QueryRow(ctx, fmt.Sprintf(`SELECT coalesce(max(n), 0)::float8 FROM (SELECT %s AS n FROM %s LIMIT 1000) AS first`,
			postgres.Ident(column.Name), table.SQL())).Scan(&value)
	})
	if err != nil && postgres.Code(err) == "" {
		return "", err // a table that is locked or closed to the role only costs the guess
	}
	return age.UnitOfRecentTime(value), nil
}
