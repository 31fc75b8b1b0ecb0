// Package policy reads the policy file and checks all that can be checked without a database.
package policy

import (
	"regexp"
	"time"

	"github.com/ebb/ebb/internal/postgres"
)

// Policy is one checked policy file.
type Policy struct {
	// File is the file's name as the user gave it.
	File string
	// Text is the file's, as UTF-8 with plain line ends.
	Text string `json:"-"`
	// Hash changes with the policy's meaning, and not with its comments or layout.
	Hash string
	// Edition stands for all that decides which rows go. Unlike Hash, it is the same on every machine.
	Edition string `json:"-"`
	// Pace is the one at the top of the file, which erasures and expiries keep.
	Pace Pace `json:"-"`
	// RulesAtOnce bounds how many rules work at a time.
	RulesAtOnce int `json:"-"`
	Archive     Archive
	// Rules are in the file's order, which decides who owns a row. They leave out the tenants' until ForSchemas adds those.
	Rules []Rule
	// Subjects say where each kind of person appears.
	Subjects    []Subject   `json:",omitzero"`
	Replication Replication `json:",omitzero"`
	// Schedules and Stores are not part of Hash, but the rules that the stores expand to are.
	Schedules []Schedule `json:"-"`
	Stores    []Store    `json:"-"`

	// written has all the file's rules if some of them are templates, and tenantPattern matches all their schemas.
	written       []Rule
	tenantPattern string
	// Erases marks the policy that an erasure makes of a subject's entries, which are chosen together and have no order.
	Erases bool `json:"-"`
	// Notify is not part of Hash either, so a new webhook stops no run.
	Notify []Webhook `json:"-"`
}

// Archive says where archived rows go, and for how long.
type Archive struct {
	// URL is an absolute folder or an s3:// URL, with variables filled in. Empty: no archive.
	URL string
	// Keep counts from a segment's newest age. Nil: forever.
	Keep *Period
	// Grace is the least time for which a segment stays after it was written. Nil: 30 days.
	Grace *Period  `json:",omitzero"`
	At    Position `json:"-"`
}

// Branch is one of the delete job's two parallel halves.
type Branch string

// The branches.
const (
	BranchControl Branch = "control"
	BranchData    Branch = "data"
)

// Rule says which rows of one table expire, and what becomes of them. Its JSON is what the policy's
// hash is taken of, so a new field needs omitzero, here and in the types that it holds.
type Rule struct {
	Name      string
	Table     TableName
	Age       Age
	Keep      Keep
	Action    Action
	Where     *Fragment
	Unless    *Fragment
	Children  []Child
	Branch    Branch
	After     []string
	MaxRows   *int64
	Tombstone *Tombstone
	Search    []SearchField
	// DropPartitions lets a partition that is wholly due go whole.
	DropPartitions bool
	Ahead          Ahead `json:",omitzero"`
	// SwitchAbove is the share of due rows, in percent, from which the table is switched. Zero: never.
	SwitchAbove float64
	// SwitchPublished lets a switch remove rows whose deletes a subscriber would otherwise hear of.
	SwitchPublished bool `json:",omitzero"`
	Maintain        Maintain
	// KeptBy lists the tables whose references are expected to keep old units.
	KeptBy []TableName `json:",omitzero"`
	// ArchiveKeep is how long the rule's segments stay. Nil: as the policy's archive says.
	ArchiveKeep *Keep `json:",omitzero"`
	// Omit lists the columns of the rule's own table that stay out of the archive.
	Omit []ColumnName `json:",omitzero"`
	// Cascade makes a child of every table that ON DELETE CASCADE reaches.
	Cascade bool `json:",omitzero"`
	// Unlink lists the tables whose SET NULL and SET DEFAULT keys may act.
	Unlink   []TableName `json:",omitzero"`
	KeepLast *KeepLast   `json:",omitzero"`
	// To is the schema to which a move rule's units go.
	To string `json:",omitzero"`
	// Set is what a redact rule writes, and Done says which rows it has finished.
	Set  []Assignment `json:",omitzero"`
	Done *Fragment    `json:",omitzero"`
	// Subject names the kind of person that an erase rule's rows stand for, and Entry is that subject's for the rule's table.
	Subject string      `json:",omitzero"`
	Entry   *Appearance `json:"-"`
	// NoBrake lets the rule take any number of rows that are due for another reason than their age.
	NoBrake bool `json:",omitzero"`
	// Undo is how long a delete rule keeps a copy of what it removed. Zero: it keeps none.
	Undo Period `json:",omitzero"`
	// Schemas makes the rule a template, which runs in each schema that matches one of these patterns.
	Schemas []string `json:",omitzero"`
	schemas *regexp.Regexp
	// Template names the template that made the rule, and Tenant has the schema in which its names are looked up.
	Template string          `json:"-"`
	Tenant   postgres.Tenant `json:"-"`
	// Pace has the file's pace and the defaults filled in.
	Pace Pace
	// AwaitsArchive is the period after which a store's rule would archive, where it keeps its rows for want of an archive.
	AwaitsArchive *Period `json:"-"`
	// OnlyHolds marks a rule in an erasure's policy whose children share a hold with their parent, but do not keep it in place.
	OnlyHolds bool `json:"-"`
	// NamedOnly keeps the rule out of each schedule that does not name it.
	NamedOnly bool `json:"-"`
	// Reason says why the rows are kept for this long. It is not part of the hash, so rewording it stops no run.
	Reason string `json:"-"`
	// Origin names the store whose settings made the rule. It is empty for a rule that the user wrote.
	Origin string   `json:"-"`
	At     Position `json:"-"`
}

// TableName is a table as SQL would read its name: already folded or unquoted.
type TableName struct {
	// Schema is empty where the search path decides.
	Schema string
	Name   string
	At     Position `json:"-"`
}

// ColumnName is a column as SQL would read its name: already folded or unquoted.
type ColumnName struct {
	Name string
	At   Position `json:"-"`
}

// Fragment is one SQL expression, without comments, that is safe to put between parentheses.
type Fragment struct {
	SQL string
	At  Position `json:"-"`
}

// Age is a column or an expression. Both are nil in a rule that keeps its rows forever, or whose rows are due at once.
type Age struct {
	Column     *ColumnName
	Expression *Fragment
	// Unit is the length of one step of an integer age. Zero: not given.
	Unit time.Duration
	// TimeZone is a name that time.LoadLocation knows. Empty: not given.
	TimeZone string
	// UnsetExpires takes values such as 0 and -infinity for ages like any other.
	UnsetExpires bool `json:",omitzero"`
	// Key says which kind of key holds the age, or is "".
	Key KeyKind `json:",omitzero"`
	// Epoch is the millisecond from which a snowflake counts, and Shift the number of bits below that count.
	Epoch int64 `json:",omitzero"`
	Shift int   `json:",omitzero"`
}

// Keep is how long a rule's rows stay.
type Keep struct {
	Forever bool
	// Period is the fixed period or, with PerRow, the shortest one.
	Period Period
	PerRow *Fragment
}

// Period is a length of time. Months are apart because their length varies.
type Period struct {
	Months int
	Days   int
	Rest   time.Duration
}

// Child is a table whose rows go with their parent.
type Child struct {
	Table TableName
	// Join is empty where the foreign key decides.
	Join     []ColumnPair
	Children []Child
	Omit     []ColumnName `json:",omitzero"`
	// Where, if set, picks the joined rows that belong to the parent.
	Where     *Fragment  `json:",omitzero"`
	Tombstone *Tombstone `json:",omitzero"`
}

// ColumnPair is one entry of a mapping between the columns of two tables.
type ColumnPair struct {
	// Own is the child's or the tombstone's column; Source is the parent's or the removed row's.
	Own    ColumnName
	Source ColumnName
}

// Tombstone is a row that is written for each removed row of a table, in the same transaction.
type Tombstone struct {
	Table   TableName
	Columns []ColumnPair
	// Where, if set, picks the removed rows that leave one.
	Where *Fragment `json:",omitzero"`
}

// SearchField is a named value by which archived units can be found.
type SearchField struct {
	Name  string
	Value Fragment
}

// Maintain lists the upkeep that follows a large removal.
type Maintain struct {
	Vacuum  bool
	Reindex bool
}

// Pace bounds the load that one rule puts on the database. A zero limit is no limit.
type Pace struct {
	Workers         int
	BatchRows       int
	RowsPerSecond   int64
	MaxWALPerSecond int64
	MaxReplicaLag   time.Duration
}
