package draft

import (
	"regexp"
	"slices"
	"strings"
)

// This file writes the keys that only the user can decide on. They are comments, ready to have their # taken off.

var (
	versionNames  = endsIn(`version|revision|snapshot|history`)
	bookNames     = endsIn(`invoice|payment|transaction|journal|ledger|receipt`)
	personalNames = regexp.MustCompile(`(^|_)(ip|ip_address|remote_addr|user_agent|email|email_address|phone|phone_number)$`)
	ownerTypes    = regexp.MustCompile(`._type$`)
)

// references says what becomes of rows that others refer to.
func (w *draftWriter) references(t *sizedTable) {
	var unlinked []string
	for _, ref := range t.referrers {
		switch {
		case ref.key.Unlinks() && ref.from.tenancy == t.tenancy:
			unlinked = append(unlinked, ref.from.written())
		case ref.from != t:
			w.comment(4, "Rows stay while %s refers to them (%s), unless you make it a child.", ref.from.Display, strings.Join(ref.key.FromColumns, ", "))
		}
	}
	if slices.Sort(unlinked); unlinked != nil {
		w.comment(4, "unlink: [%s]   # lets their keys be unset; without it, rows stay while these refer to them", strings.Join(slices.Compact(unlinked), ", "))
	}
}

func (w *draftWriter) hints(t *sizedTable) {
	if t.owner != nil && t.PrimaryKey() != nil && versionNames.MatchString(snakeCase(t.Name)) {
		w.comment(4, "keep_last: {rows: 5, per: [%s]}   # the newest stay, however old", joinColumns(t.owner))
	}
	for _, column := range columnsLike(t.Table, ownerTypes) {
		if id := strings.TrimSuffix(column.Name, "type") + "id"; t.Column(id) != nil {
			w.comment(4, "If %s and %s name a row of another table, this can be that table's child, with a join and a where.", column.Name, id)
		}
	}
}

func joinColumns(names []string) string {
	written := make([]string, len(names))
	for i, name := range names {
		written[i] = columnName(name)
	}
	return strings.Join(written, ", ")
}

// redaction drafts a rule that clears what looks like personal data.
func (w *draftWriter) redaction(t *sizedTable) {
	var set []string
	for _, column := range columnsLike(t.Table, personalNames) {
		if !column.NotNull && !column.Generated {
			set = append(set, columnName(column.Name)+": null")
		}
	}
	if set == nil {
		return
	}
	keys := []string{"name: " + scalar(w.label(t.Name+"-personal"))}
	if t.tenancy != nil {
		keys = append(keys, "schemas: "+t.tenancy.written)
	}
	age := t.ages[0]
	keys = append(keys, "table: "+t.written(), "age: "+columnName(age.column.Name))
	if age.unit != "" {
		keys = append(keys, "age_unit: "+age.unit)
	}
	if age.zoned {
		keys = append(keys, "time_zone: UTC")
	}
	w.comment(2, "To keep the rows, and clear what looks like personal data:")
	w.comment(2, "- {%s, keep: 30d, action: redact, set: {%s}}", strings.Join(keys, ", "), strings.Join(set, ", "))
}
