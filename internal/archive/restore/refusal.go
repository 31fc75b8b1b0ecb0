package restore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// reason says why the server refused a row. Its message on a bad value would quote the value.
func (s *segment) reason(server *pgconn.PgError) string {
	if !pgerrcode.IsDataException(server.Code) {
		return postgres.DiscreetMessage(server)
	}
	for slot, t := range s.tables {
		for _, name := range s.stored(slot) {
			if strings.Contains(server.Where, ", column "+name+":") {
				return fmt.Sprintf("the column %q of %s, now of type %s, rejects its value (SQLSTATE %s)", name, t.display, t.Column(name).Type, server.Code)
			}
		}
	}
	return fmt.Sprintf("a column's type or a trigger rejects one of its values (SQLSTATE %s)", server.Code)
}

// refusal returns the server's error if a constraint or a type refused a row for a reason of that row's own.
func (s *segment) refusal(err error) *pgconn.PgError {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !pgerrcode.IsIntegrityConstraintViolation(server.Code) && !pgerrcode.IsDataException(server.Code) || s.remedy(server) != "" {
		return nil
	}
	return server
}

// remedy says what to do about a table that cannot take the segment's rows as it is.
func (s *segment) remedy(server *pgconn.PgError) string {
	archived := slices.ContainsFunc(s.Tables, func(t format.Table) bool { return slices.Contains(t.ColumnNames(), server.ColumnName) })
	switch {
	case server.Code == pgerrcode.NotNullViolation && server.ColumnName != "" && !archived:
		return "the archive has no such column, so give it a default"
	case lacksPartition(server):
		return s.missingPartitions(server)
	case server.Code == pgerrcode.InsufficientPrivilege:
		return s.grants()
	}
	return ""
}

// grants says which rights the work needs, on the tables that it writes to.
func (r *restorer) grants() string {
	switch {
	case policy.Action(r.undone.Action) == policy.ActionMove:
		return "grant this role SELECT and INSERT on the rule's tables, and SELECT, UPDATE and DELETE on those that it moved the rows to, with USAGE on their schemas"
	case r.Into != "":
		return fmt.Sprintf("grant this role USAGE and CREATE on schema %s, or CREATE on the database if there is none yet, and SELECT and INSERT on the tables in it", r.Into)
	case len(r.Map) > 0:
		return "grant this role SELECT and INSERT on the rule's tables, and on those that --map names"
	}
	return "grant this role SELECT and INSERT on the rule's tables"
}

// withGrants adds the remedy to an error, if that is for want of a right.
func (r *restorer) withGrants(err error) error {
	if postgres.Code(err) == pgerrcode.InsufficientPrivilege {
		return fmt.Errorf("%w: %s", err, r.grants())
	}
	return err
}

// lacksPartition reports whether a row was refused because no partition takes it.
func lacksPartition(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == pgerrcode.CheckViolation && strings.Contains(server.Routine, "Partition")
}

// partitionFailure returns the first of the segments' errors that is not nil, with a count of the others.
func partitionFailure(failures []error) error {
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) < 2 {
		return cmp.Or(failures...)
	}
	return fmt.Errorf("%w (%s a partition)", failures[0], human.CountedWith(int64(len(failures)-1), "more segment lacks", "more segments lack"))
}

// missingPartitions names the ages only where they decide a row's partition. It quotes no other key's values.
func (s *segment) missingPartitions(server *pgconn.PgError) string {
	for slot, t := range s.tables {
		if t.Live == nil {
			continue
		}
		for _, member := range t.Members {
			if member.Schema != server.SchemaName || member.Name != server.TableName || member.Kind != catalog.KindPartitioned {
				continue
			}
			if slot == 0 && s.Age != nil && s.Age.Column == member.RangeKey {
				continue
			}
			key := "its partition key"
			if member.RangeKey != "" {
				key = fmt.Sprintf("the column %q", member.RangeKey)
			}
			return fmt.Sprintf("create partitions of %s for the values of %s that ebb archive search shows", member, key)
		}
	}
	return fmt.Sprintf("create partitions for the ages from %s to %s", s.Oldest.Format("2006-01-02"), s.Newest.Format("2006-01-02"))
}

func (s *segment) explain(err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && !postgres.IsTransient(err) && s.remedy(server) != "" {
		return fmt.Errorf("segment %s: %w: %s, or restore --into another schema", s.Manifest.Segment, err, s.remedy(server))
	}
	return err
}
