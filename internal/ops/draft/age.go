package draft

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// mark is the moment in a row's life that a column records. The best age comes first: a row's life counts from its end.
type mark int

const (
	expiry mark = iota
	end
	lastUse
	creation
	change
	unknown
)

var (
	// markNames match a column's whole name less its timeWords, so avatar_updated_at is no change of the row.
	markNames = []*regexp.Regexp{
		expiry:   regexp.MustCompile(`^(expir[a-z]*|valid_until)$`),
		end:      regexp.MustCompile(`^(finish|complet|finali[sz]|end|stop|clos|process|resolv|deliver|return|revok|delet|discard|cancel{1,2}|consum)(e|ed|ped|ion)?$|^done$`),
		lastUse:  regexp.MustCompile(`^last_?(seen|used?|activ[a-z]+|access[a-z]*|visit[a-z]*|heartbeat)$|^accessed$`),
		creation: regexp.MustCompile(`^((creat|insert|persist|logg|occur{1,2}|receiv|record|add|enqueu|issu)(e|ed|ion)?|seen|sent|clock|when|)$`),
		change:   regexp.MustCompile(`^(last_?)?(updat|modifi|chang|start)(e|ed)?$`),
	}
	timeWords = []string{"at", "on", "time", "timestamp", "date", "datetime", "ts", "dt", "utc", "unix", "epoch", "ms"}
	// neverAges lie ahead while a row is in use, or say nothing of when it was.
	neverAges = regexp.MustCompile(`(^|_)(next|schedul|due|deadline|retry|remind|lock|until|expir|effective|birth|born|dob)`)
	// countNames are the names of numbers that may count from 1970.
	countNames = regexp.MustCompile(`(^|_)(at|on|ts|time|timestamp|date|clock|epoch|unix|created|updated|modified|expires|expiry|seen|used|activity)(_|$)`)
)

// ageGuess is a column that could be a rule's age.
type ageGuess struct {
	column catalog.Column
	// unit is set for a number or a key.
	unit    string
	zoned   bool
	indexed bool
	mark    mark
}

// markOf also leaves out the table's own name, as in rental.rental_date.
func markOf(table, column string) mark {
	own := wordsOf(table)
	words := slices.DeleteFunc(wordsOf(column), func(word string) bool { return slices.Contains(timeWords, word) })
	for _, stem := range [][]string{words, slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.Contains(own, word) || slices.Contains(own, word+"s")
	})} {
		if i := slices.IndexFunc(markNames, func(names *regexp.Regexp) bool { return names.MatchString(strings.Join(stem, "_")) }); i >= 0 {
			return mark(i)
		}
	}
	return unknown
}

// guessAges lists a table's possible ages, the likeliest first.
func (t *sizedTable) guessAges(ctx context.Context, tx pgx.Tx) error {
	for _, column := range t.Columns {
		guess := ageGuess{column: column, indexed: len(t.Unindexed([]string{column.Name})) == 0, mark: markOf(t.Name, column.Name)}
		if guess.mark == unknown && neverAges.MatchString(snakeCase(column.Name)) {
			continue
		}
		fits, err := t.tryAge(ctx, tx, &guess)
		if err != nil {
			return err
		}
		if fits {
			t.ages = append(t.ages, guess)
		}
	}
	// An index decides among the times that mark a row's end, and among the others.
	tier := func(g ageGuess) (tier int) {
		switch {
		case g.column.Name == t.Members[0].RangeKey:
			return -1
		case g.mark == unknown:
			tier = 4
		case g.mark > lastUse:
			tier = 2
		}
		if !g.indexed {
			tier++
		}
		return tier
	}
	slices.SortStableFunc(t.ages, func(a, b ageGuess) int { return cmp.Or(tier(a)-tier(b), int(a.mark-b.mark)) })
	return nil
}

// tryAge judges a column by its type and by a sample of its values, and fills in its unit.
func (t *sizedTable) tryAge(ctx context.Context, tx pgx.Tx, g *ageGuess) (fits bool, err error) {
	name := postgres.Ident(g.column.Name)
	key := t.PrimaryKey()
	isKey := len(key) > 0 && key[0] == g.column.Name && (len(key) == 1 || g.column.Name == "id")
	var s sample
	switch base := g.column.BaseType; {
	case base == pgtype.TimestamptzOID || base == pgtype.TimestampOID || base == pgtype.DateOID:
		g.zoned = base != pgtype.TimestamptzOID
		s, err = t.sample(ctx, tx, "extract(epoch FROM "+name+")")
	case base == pgtype.UUIDOID && isKey:
		s, err = t.sample(ctx, tx, "(substr("+name+"::text, 15, 1) = '7')::int")
		g.unit, g.mark = string(policy.UUIDv7), creation
		return s.least == 1, err
	case base == pgtype.Int8OID && isKey && !countNames.MatchString(snakeCase(g.column.Name)):
		// No sequence gets this far, and random keys would reach further.
		if s, err = t.sample(ctx, tx, name); s.least > 1<<50 && s.most < 1<<62 {
			t.snowflake = g.column.Name
		}
		return false, err
	case slices.Contains([]uint32{pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float8OID}, base) && countNames.MatchString(snakeCase(g.column.Name)):
		s, err = t.sample(ctx, tx, name)
		if g.unit = age.UnitOfRecentTime(s.most); g.unit == "" {
			return false, err
		}
		perSecond := map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[g.unit]
		s.least, s.most = s.least/perSecond, s.most/perSecond
	default:
		return false, nil
	}
	return s.suits(*g), err
}

// sample describes the values of an expression in some of a table's rows.
type sample struct {
	rows, values int64
	least, most  float64
	now          float64
}

// suits refuses a time that live rows have unset or in the future. A row's own expiry may lie ahead, and
// its end may be NULL, since that is how they tell a live row.
func (s sample) suits(g ageGuess) bool {
	const day = 24 * 60 * 60 // allows for any time zone
	switch {
	case s.rows == 0:
		return g.mark != unknown || g.column.NotNull
	case s.values == 0, s.least <= day:
		return false
	case s.most > s.now+day && g.mark != expiry:
		return false
	}
	return g.mark <= end || 10*s.values >= 9*s.rows
}

const (
	sampleRows  = 2000
	sampleBytes = 2 << 20
)

// sample reads blocks from all over the table. One that is locked or closed to the role looks empty.
func (t *sizedTable) sample(ctx context.Context, tx pgx.Tx, value string) (s sample, err error) {
	if !t.Members[0].CanSelect || t.Members[0].RowSecurity {
		return s, nil
	}
	share := sampleBytes / float64(max(t.bytes, 1))
	if t.rows > 0 {
		share = max(share, sampleRows/float64(t.rows))
	}
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return s, err
	}
	// Rolling back lets go of the table's lock. The server has no room for one on each of thousands of tables.
	defer savepoint.Rollback(ctx)
	err = savepoint.QueryRow(ctx, fmt.Sprintf(`
			SELECT count(*), count(n), coalesce(min(n), 0), coalesce(max(n), 0), extract(epoch FROM now())::float8
			FROM (SELECT (%s)::float8 AS n FROM %s TABLESAMPLE SYSTEM ($1) REPEATABLE (0) LIMIT 100000) AS sampled`, value, t.SQL()),
		100*min(share, 1)).Scan(&s.rows, &s.values, &s.least, &s.most, &s.now)
	if postgres.Code(err) != "" {
		return sample{}, nil
	}
	return s, err
}
