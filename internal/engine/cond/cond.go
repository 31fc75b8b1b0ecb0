// Package cond puts SQL conditions together. The empty condition is true.
package cond

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// And joins the terms that are not empty.
func And(terms ...string) string {
	return strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), " AND ")
}

// Not negates a condition.
func Not(condition string) string { return "NOT (" + condition + ")" }

// OrTrue spells out the empty condition.
func OrTrue(condition string) string {
	if condition == "" {
		return "true"
	}
	return condition
}

// estimatedTerms is the most alternatives whose share of the rows the planner is left to estimate.
const estimatedTerms = 8

// AnyOf is true if any of some conditions is. It spares the planner an estimate for each of many.
func AnyOf(conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	either := "(" + strings.Join(conditions, ") OR (") + ")"
	if len(conditions) > estimatedTerms {
		return Unestimated(either)
	}
	return either
}

// Unestimated hides a condition from the planner's estimates.
func Unestimated(condition string) string {
	return "CASE WHEN " + condition + " THEN true ELSE false END"
}

// Exists looks rows up one by one where an index serves. Left to itself, the planner would often
// read the whole other table for each batch.
func Exists(from, where string, indexed bool) string {
	if indexed {
		where += " OFFSET 0"
	}
	return "EXISTS (SELECT FROM " + from + " WHERE " + where + ")"
}

// About applies a condition, written for the table subject under the given name, to a row of an
// overlapping table. The result is never NULL.
func About(row string, table *catalog.Table, subject uint32, name, condition string) string {
	if i := slices.IndexFunc(table.Wider, func(r catalog.Relation) bool { return r.OID == subject }); i >= 0 {
		// The condition may need columns that the row does not show here, so it is looked up. It must be locked already.
		return fmt.Sprintf("EXISTS (SELECT FROM (SELECT %[1]s.tableoid, %[1]s.ctid) AS ebb_at(ebb_leaf, ebb_place), %s AS %s "+
			"WHERE %[3]s.tableoid = ebb_leaf AND %[3]s.ctid = ebb_place AND (%s) IS TRUE OFFSET 0)", row, table.Wider[i].SQL(), postgres.Ident(name), condition)
	}
	applied := "(" + condition + ") IS TRUE"
	if postgres.Ident(name) != row {
		applied = Alone(row, name, condition)
	}
	return And(Within(row, table, subject), applied)
}

// Alone makes a row the nearest table in a condition's scope, under the given name.
func Alone(row, name, condition string) string {
	return fmt.Sprintf("EXISTS (SELECT FROM (SELECT %s.*) AS %s WHERE (%s) OFFSET 0)", row, postgres.Ident(name), condition)
}

// Within is the condition that a row of table is also a row of part, or "" if all are.
func Within(row string, table *catalog.Table, part uint32) string {
	if part == table.OID || !table.Contains(part) {
		return ""
	}
	inside := []uint32{part}
	list := fmt.Sprint(part)
	for _, member := range table.Members {
		if slices.Contains(inside, member.Parent) {
			inside = append(inside, member.OID)
			list += fmt.Sprintf(",%d", member.OID)
		}
	}
	return fmt.Sprintf("%s.tableoid = ANY('{%s}'::oid[])", row, list)
}

// Lateral joins a table's matching rows, with their system columns, under an alias.
func Lateral(table, alias, on string, indexed bool) string {
	if indexed {
		on += " OFFSET 0"
	}
	return fmt.Sprintf("LATERAL (SELECT %[2]s.tableoid, %[2]s.ctid, %[2]s.* FROM %[1]s AS %[2]s WHERE %[3]s) AS %[2]s", table, alias, on)
}
