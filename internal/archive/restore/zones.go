package restore

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
)

func hasZone(sqlType string) bool { return strings.HasSuffix(sqlType, " with time zone") }

func isTime(sqlType string) bool {
	return sqlType == "date" || strings.HasSuffix(sqlType, " time zone")
}

func hasDay(sqlType string) bool { return sqlType == "date" || strings.HasPrefix(sqlType, "timestamp") }

// convertZones has each column that has gained or lost its time zone read in the zone that the rule gave.
// Without one, nothing records how the migration converted it.
func (n *namer) convertZones(pick *search.Pick, lives []*catalog.Table) error {
	then, now := pick.TimeZone, ""
	if pick.Age != nil {
		then = cmp.Or(then, pick.Age.TimeZone)
	}
	if rule := n.policy.Rule(n.Rule); rule != nil {
		now = rule.Age.TimeZone
	}
	for slot, table := range pick.Tables {
		for place, column := range table.Columns {
			live := lives[slot].Column(column.Name)
			if live == nil {
				continue
			}
			was, is := cmp.Or(column.BaseType, column.Type), cmp.Or(momentNames[live.BaseType], live.Type)
			if !isTime(is) || !isTime(was) || hasZone(is) == hasZone(was) {
				continue
			}
			zone, conversion := cmp.Or(then, now), addZone
			if hasZone(was) {
				zone, conversion = cmp.Or(now, then), dropZone
			}
			change := fmt.Sprintf("the column %q of %s was %s and is now %s", column.Name, table, column.Type, live.Type)
			switch {
			case zone != "" && hasDay(was) && hasDay(is):
				location, err := time.LoadLocation(zone)
				if err != nil {
					return fmt.Errorf("%s, and the rule's time zone is unknown here (%w): restore --into another schema", change, err)
				}
				pick.Convert(slot, place, func(text []byte) []byte { return conversion(text, location) })
				n.notes.Add(note("%s, so its values are converted in %s, the rule's time zone", change, zone))
			case n.inUTC || n.AcceptChanges:
				n.notes.Add(note("%s, so its values are converted in UTC", change))
			default:
				return fmt.Errorf("%s, and this database's zone is not UTC: restore --into another schema and convert it as the migration did, "+
					"or pass --accept-changes to convert it in UTC", change)
			}
		}
	}
	return nil
}

// momentNames sees through a domain.
var momentNames = map[uint32]string{
	pgtype.DateOID: "date", pgtype.TimestampOID: "timestamp without time zone", pgtype.TimestamptzOID: "timestamp with time zone",
}

// addZone leaves the conversion to the server, which then reads a skipped or a repeated hour as AT TIME ZONE does.
func addZone(text []byte, zone *time.Location) []byte {
	if bytes.HasSuffix(text, []byte("infinity")) {
		return text
	}
	return fmt.Appendf(nil, "%s %s", text, zone)
}

func dropZone(text []byte, zone *time.Location) []byte {
	const layout = "2006-01-02 15:04:05.999999"
	moment, err := time.Parse(layout+"-07", string(text))
	if err != nil {
		return text // an infinity, or a year to which no zone applies
	}
	return moment.In(zone).AppendFormat(nil, layout)
}
