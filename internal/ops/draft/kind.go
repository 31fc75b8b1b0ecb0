package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
)

// kind says why a table's rows do not expire with time. It is "" if they might.
type kind string

const (
	people   kind = "people"
	accounts kind = "accounts"
	settings kind = "settings or reference data"
)

// endsIn matches a name by its last word, which says what the rows are: user_sessions are sessions.
func endsIn(nouns string) *regexp.Regexp {
	return regexp.MustCompile(`(^|_)(` + nouns + `)(s|es)?(_(info|detail|data|entity|table|tbl)s?)?$`)
}

var (
	passingNames = endsIn(`log|event|audit|history|session|token|code|attempt|request|reset|invite|invitation|login|cache|job|run|message|order|invoice|payment`)
	peopleNames  = endsIn(`user|account|customer|client|people|person|member|staff|employee|contact|profile|author|actor|admin|patient|student|subscriber|identity|identitie`)
	accountNames = endsIn(`tenant|org|organi[sz]ation|company|companie|team|group|workspace|project|site|store|realm|membership|subscription`)
	settingNames = endsIn(`setting|config|configuration|preference|pref|option|flag|feature|permission|role|policy|policie|property|propertie|parameter|variable|` +
		`template|credential|secret|api_key|integration|webhook|type|category|categorie|tag|label|language|country|countrie|city|citie|currency|currencie|plan|product|address`)
	// bookkeeping is where tools record which migrations have run.
	bookkeeping = regexp.MustCompile(`migration|schema_(version|history)|(alembic|db)_version|databasechangelog|internal_metadata`)

	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// wordsOf splits snake_case and camelCase alike.
func wordsOf(name string) []string {
	return strings.Fields(notInLabel.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), " "))
}

func snakeCase(name string) string { return strings.Join(wordsOf(name), "_") }

func kindOf(table *catalog.Table) kind {
	name := snakeCase(table.Name)
	has := func(pattern string) bool { return len(columnsLike(table, regexp.MustCompile(pattern))) > 0 }
	switch {
	case bookkeeping.MatchString(name):
		return settings
	case passingNames.MatchString(name):
		return ""
	case peopleNames.MatchString(name) && isLink(table):
		return settings
	case peopleNames.MatchString(name), has(`^(encrypted_|hashed_)?(password|passwd)(_hash|_digest)?$`), has(`^first_name$`) && has(`^last_name$`):
		return people
	case accountNames.MatchString(name):
		return accounts
	case settingNames.MatchString(name), len(table.Columns) <= 6 && has(`^(key|name|var)$`) && has(`^val(ue)?$`) && isKeyedByName(table) && !has(`^expir`):
		return settings
	}
	return ""
}

// isLink is true of a table such as film_actors, which only pairs the rows of two others.
func isLink(table *catalog.Table) bool { return len(table.PrimaryKey()) > 1 && len(table.Columns) <= 4 }

// isKeyedByName tells a list of settings from one of measurements, whose names repeat.
func isKeyedByName(table *catalog.Table) bool {
	return slices.ContainsFunc([]string{"key", "name", "var"}, func(name string) bool { return table.UniqueBy([]string{name}) })
}

func columnsLike(table *catalog.Table, names *regexp.Regexp) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column catalog.Column) bool { return !names.MatchString(snakeCase(column.Name)) })
}

// isLookedUp is true of a table that others refer to, and whose rows record no more than their last change.
func (t *sizedTable) isLookedUp() bool {
	return len(t.ages) > 0 && len(t.Inbound) > 0 && !passingNames.MatchString(snakeCase(t.Name)) &&
		!slices.ContainsFunc(t.ages, func(g ageGuess) bool { return g.mark < change || g.indexed })
}
