package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

var (
	identifyingNames = regexp.MustCompile(`(^|_)(name|username|login|password|password_hash|password_digest|encrypted_password|address|avatar|picture|photo|portrait|bio)$`)
	whereaboutsNames = regexp.MustCompile(`(^|_)(address|address_line|street|postal_code|postcode|zip|zip_code|first_name|last_name|birth_date|date_of_birth|iban)_?\d?$`)
	secretNames      = regexp.MustCompile(`(^|_)(password\w*|passwd|pwd|pw|passphrase|passcode|secret|token|salt|t?otp|credential|` +
		`(api|access|auth|private|session|activation)_?key|(recovery|backup|reset|verification)_code)s?(_|$)`)
	// plainTypes hold no secret, whatever their names: password_changed_at, token_count.
	plainTypes = []uint32{pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID}
)

// subjects drafts where each kind of person appears, as far as foreign keys show it.
func (w *draftWriter) subjects(tables []*sizedTable) {
	persons := slices.DeleteFunc(slices.Clone(tables), func(t *sizedTable) bool {
		return t.kind != people || t.tenancy != nil || len(t.PrimaryKey()) != 1
	})
	if len(persons) == 0 {
		return
	}
	w.comment(0, "For ebb erase. This follows foreign keys only: check each line, and add the tables that have none.")
	w.comment(0, "subjects:")
	w.names = map[string]bool{}
	for _, t := range persons {
		w.comment(0, "  %s:", scalar(w.label(cmp.Or(strings.TrimSuffix(t.Name, "s"), t.Name))))
		own := "delete"
		for _, ref := range t.inbound() {
			if !slices.Equal(ref.key.ToColumns, t.PrimaryKey()) {
				continue
			}
			erase := erasureOf(ref, t)
			if strings.HasPrefix(erase, "retain") {
				own = scrubbed(t) // the retained rows need it
			}
			w.comment(0, "    - {table: %s, by: %s, erase: %s%s}", ref.from.written(), joinColumns(ref.key.FromColumns), erase, omitted(ref.from))
		}
		w.comment(0, "    - {table: %s, by: %s, erase: %s%s}", t.written(), joinColumns(t.PrimaryKey()), own, omitted(t))
		w.pointedTo(t, tables)
	}
}

// omitted writes the key that keeps what looks like a table's secrets out of exports.
func omitted(t *sizedTable) string {
	var names []string
	for _, column := range columnsLike(t.Table, secretNames) {
		if !slices.Contains(plainTypes, column.BaseType) {
			names = append(names, column.Name)
		}
	}
	if names == nil {
		return ""
	}
	return ", omit: [" + joinColumns(names) + "]"
}

// pointedTo names the tables that a person's own row refers to, and that look personal. Whether their rows are shared, only the user knows.
func (w *draftWriter) pointedTo(person *sizedTable, tables []*sizedTable) {
	for _, t := range tables {
		var personal []string
		for _, column := range slices.Concat(columnsLike(t.Table, whereaboutsNames), columnsLike(t.Table, personalNames)) {
			if !slices.Contains(personal, column.Name) {
				personal = append(personal, column.Name)
			}
		}
		for _, ref := range t.inbound() {
			if ref.from == person && t != person && personal != nil {
				w.comment(0, "    # Unsure: %s points to %s, which looks personal (%s). These entries neither erase nor export it.",
					joinColumns(ref.key.FromColumns), t.Display, joinColumns(personal))
			}
		}
	}
}

func (t *sizedTable) inbound() []reference {
	return slices.DeleteFunc(slices.Concat(t.children, t.referrers), func(ref reference) bool { return ref.from.tenancy != nil })
}

// erasureOf deletes only rows that can be nobody else's.
func erasureOf(ref reference, person *sizedTable) string {
	switch {
	case isBook(ref.from) || isInBooks(ref.from, []*sizedTable{person}):
		return "retain, reason: bookkeeping"
	case !isRequired(ref) && !ref.key.Cascades():
		return "redact, set: {" + joinColumns(ref.key.FromColumns) + ": null}"
	case ref.from.kind == accounts || ref.from.persons > 1 && !ref.key.Cascades():
		return "retain, reason: shared with others"
	}
	var unit draftedUnit
	erase := "delete" + unit.childrenOf(ref.from, []*sizedTable{person})
	if unit.cascades {
		erase += ", cascade: true"
	}
	if slices.Sort(unit.unlinked); unit.unlinked != nil {
		erase += ", unlink: [" + strings.Join(slices.Compact(unit.unlinked), ", ") + "]"
	}
	return erase
}

func isBook(t *sizedTable) bool { return bookNames.MatchString(snakeCase(t.Name)) }

// maxDraftDepth keeps the draft of a densely joined schema short.
const maxDraftDepth = 4

// isInBooks reports whether rows that are retained as books need the table's.
func isInBooks(t *sizedTable, path []*sizedTable) bool {
	return len(path) <= maxDraftDepth && !slices.Contains(path, t) && slices.ContainsFunc(t.inbound(), func(ref reference) bool {
		return !ref.key.Unlinks() && (isBook(ref.from) || isRequired(ref) && isInBooks(ref.from, append(slices.Clip(path), t)))
	})
}

// draftedUnit gathers what has to go, or to lose a reference, so that a table's rows can.
type draftedUnit struct {
	cascades bool
	unlinked []string
}

// childrenOf writes the key children for the rows that cannot be without the table's, and that no cascade takes.
func (u *draftedUnit) childrenOf(t *sizedTable, path []*sizedTable) string {
	path = append(slices.Clip(path), t)
	var children []string
	for _, ref := range t.inbound() {
		switch {
		case ref.key.Unlinks():
			u.unlinked = append(u.unlinked, ref.from.written())
		case slices.Contains(path, ref.from) || len(path) > maxDraftDepth:
		case ref.key.Cascades() || isRequired(ref):
			u.cascades = u.cascades || ref.key.Cascades()
			var join []string
			for i, column := range ref.key.FromColumns {
				join = append(join, columnName(column)+": "+columnName(ref.key.ToColumns[i]))
			}
			if below := omitted(ref.from) + u.childrenOf(ref.from, path); below != "" || !ref.key.Cascades() {
				children = append(children, fmt.Sprintf("{table: %s, join: {%s}%s}", ref.from.written(), strings.Join(join, ", "), below))
			}
		}
	}
	if children == nil {
		return ""
	}
	return ", children: [" + strings.Join(children, ", ") + "]"
}

// scrubbed drafts the erasure of a person whose row has to stay.
func scrubbed(t *sizedTable) string {
	var set []string
	for _, column := range slices.Concat(columnsLike(t.Table, personalNames), columnsLike(t.Table, identifyingNames)) {
		value := "null"
		if column.NotNull {
			value = fmt.Sprintf("{sql: %s}", strconv.Quote("'erased-' || "+postgres.Ident(t.PrimaryKey()[0])))
		}
		isText := column.BaseType == pgtype.TextOID || column.BaseType == pgtype.VarcharOID
		referred := slices.ContainsFunc(t.Inbound, func(key catalog.ForeignKey) bool { return slices.Contains(key.ToColumns, column.Name) })
		if assignment := columnName(column.Name) + ": " + value; !column.Generated && !referred && (isText || !column.NotNull) && !slices.Contains(set, assignment) {
			set = append(set, assignment)
		}
	}
	if set == nil {
		return "retain, reason: retained rows refer to it"
	}
	return "redact, set: {" + strings.Join(set, ", ") + "}"
}

func isRequired(ref reference) bool {
	return !slices.ContainsFunc(ref.key.FromColumns, func(name string) bool {
		return !cmp.Or(ref.from.Column(name), &catalog.Column{}).NotNull
	})
}
