// Package format reads and writes an archive's files: manifests, Parquet data files and search files.
package format

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/policy"
)

// Version is the newest format that this build reads. A segment is written in the oldest that can hold it.
const Version = 3

// Manifest describes one segment, well enough to read it with no ledger and no database.
type Manifest struct {
	Format  int    `json:"format"`
	Segment string `json:"segment"`
	Rule    string `json:"rule"`
	Run     int64  `json:"run"`
	// Sealed means that every row in the files has left the database.
	Sealed bool `json:"sealed"`
	// Replaces names the segment from which this one was copied, without the rows that stayed.
	Replaces string `json:"replaces,omitempty"`
	// ReadAt is when the rows were read, by the database's clock.
	ReadAt time.Time `json:"read_at"`
	// WrittenAt is when the rows were first stored, by the database's clock. It is zero in the first release's manifests.
	WrittenAt time.Time `json:"written_at,omitzero"`
	// Keep is the period for which the segment was then to be kept, or "forever". It is "" if that is not known.
	Keep string `json:"keep,omitempty"`
	// Undo marks a delete rule's copy. Only an undo reads it, and it expires when Keep has passed since RemovedAt.
	Undo bool `json:"undo,omitempty"`
	// RemovedAt is when the last of such a copy's rows had left the database.
	RemovedAt time.Time `json:"removed_at,omitzero"`
	// Database names the cluster and the database within which the tables' OIDs and the columns' numbers hold.
	Database string `json:"database,omitempty"`
	// TimeZone is the one in which the rule read times that have none, or "".
	TimeZone string `json:"time_zone,omitempty"`
	// No unit's age lies before Oldest or after Newest.
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Tables starts with the rule's own.
	Tables []Table `json:"tables"`
	Joins  []Join  `json:"joins,omitempty"`
	// Age is nil where the search file has the ages.
	Age    *AgeColumn `json:"age,omitempty"`
	Search *Search    `json:"search,omitempty"`
	// Objects is the file of the large objects that the rows name, or nil if they name none.
	Objects *File `json:"objects,omitempty"`
}

// OldestFormat is the lowest whose readers would not get the segment wrong.
func (m *Manifest) OldestFormat() int {
	if slices.ContainsFunc(m.Joins, func(join Join) bool { return join.Also != 0 }) {
		return 3
	}
	if m.Objects != nil || slices.ContainsFunc(m.Joins, func(join Join) bool { return join.KindColumn != "" }) || m.HasRawText() {
		return 2
	}
	return 1
}

// Table is one table's part of a segment.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	OID    uint32 `json:"oid,omitempty"`
	// SchemaOID tells the schema from a later one of its name.
	SchemaOID uint32 `json:"schema_oid,omitempty"`
	// Key is the primary key, if there is one.
	Key []string `json:"key,omitempty"`
	// Columns are in the table's order.
	Columns []Column `json:"columns"`
	// Omitted names the columns that the rule left out of the file.
	Omitted []string `json:"omitted,omitempty"`
	// Bounds has the least and the greatest value of each integer column of the key.
	Bounds map[string][2]int64 `json:"bounds,omitempty"`
	// Origins covers the file's rows in order. Only a table with inheritors has it.
	Origins []Origin `json:"origins,omitempty"`
	File
}

// String names the table for people.
func (t Table) String() string { return policy.TableName{Schema: t.Schema, Name: t.Name}.String() }

// Places returns the index of each named column, or false if the table lacks one.
func (t Table) Places(names ...string) (places []int, ok bool) {
	for _, name := range names {
		places = append(places, slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }))
	}
	return places, !slices.Contains(places, -1)
}

// ColumnNames lists the columns in the table's order.
func (t Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// File is one Parquet file. Where there are no rows there is no file, and Path is "".
type File struct {
	Path   string `json:"path,omitempty"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256,omitempty"`
}

// Join says how a child's rows hang on their parent's.
type Join struct {
	// Table is an index into Tables.
	Table int `json:"table"`
	// Parent is 0 for a root row, or n for the rows that the nth join finds.
	Parent int `json:"parent"`
	// Also, if not 0, is an earlier join to the same table. This one finds its rows too.
	Also          int      `json:"also,omitempty"`
	Columns       []string `json:"columns"`
	ParentColumns []string `json:"parent_columns"`
	// KindColumn, if set, limits the join to the child's rows that have Kind there, as text.
	KindColumn string `json:"kind_column,omitempty"`
	Kind       string `json:"kind,omitempty"`
}

// Keys lists the segment's files, the manifest first.
func (m *Manifest) Keys() []string {
	keys := []string{ManifestKey(m.Rule, m.Segment)}
	for _, file := range m.Files() {
		keys = append(keys, file.Path)
	}
	return keys
}

// Files lists the data files, the search file and the file of large objects.
func (m *Manifest) Files() (files []File) {
	for _, table := range m.Tables {
		if table.Path != "" {
			files = append(files, table.File)
		}
	}
	if m.Search != nil && m.Search.Path != "" {
		files = append(files, m.Search.File)
	}
	if m.Objects != nil {
		files = append(files, *m.Objects)
	}
	return files
}

// Checksum stands for the contents of the data files.
func (m *Manifest) Checksum() string {
	sum := sha256.New()
	for _, table := range m.Tables {
		fmt.Fprintln(sum, table.Path, table.Rows, table.SHA256)
	}
	if m.Objects != nil {
		fmt.Fprintln(sum, m.Objects.Path, m.Objects.Rows, m.Objects.SHA256)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// PutManifest stores a manifest under its key.
func PutManifest(ctx context.Context, store storage.Store, m *Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return store.Put(ctx, ManifestKey(m.Rule, m.Segment), bytes.NewReader(append(data, '\n')))
}

// ReadManifest reads and checks a manifest.
func ReadManifest(ctx context.Context, store storage.Reader, key string) (*Manifest, error) {
	data, err := storage.FetchAll(ctx, store, key)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	// A newer format may have given any other field another shape.
	var m Manifest
	err = json.Unmarshal(data, &m)
	if m.Format > Version {
		return nil, &Fault{Path: key, Kind: FaultNewer, Detail: fmt.Sprintf("has format %d, and this ebb reads only up to %d", m.Format, Version)}
	}
	if err == nil {
		err = m.check(key)
	}
	if err != nil {
		return nil, Damaged(key, err.Error())
	}
	return &m, nil
}

// Origin names the segment in which the rows were first written.
func (m *Manifest) Origin() string { return cmp.Or(m.Replaces, m.Segment) }

// check refuses a manifest that would lead a reader astray, or have expiry remove a file that is not its own.
func (m *Manifest) check(key string) error {
	switch {
	case m.Format < 1 || len(m.Tables) == 0 || m.Segment == "":
		return errors.New("it is not a manifest")
	case ManifestKey(m.Rule, m.Segment) != key:
		return fmt.Errorf("it describes segment %q of rule %q", m.Segment, m.Rule)
	}
	for _, file := range m.Files() {
		if !fs.ValidPath(file.Path) || strings.Contains(file.Path, `\`) {
			return fmt.Errorf("the path %q leaves the archive", file.Path)
		}
		if !strings.HasPrefix(path.Base(file.Path), m.Segment+".") {
			return fmt.Errorf("the path %q is not named after the segment", file.Path)
		}
	}
	for _, table := range m.Tables {
		if _, err := codecsOf(table.Columns); err != nil {
			return err
		}
		// A segment ends soon after 250,000 rows, unless one unit alone is larger.
		const mostRows = 1 << 31
		if _, ok := table.Places(table.Key...); !ok || table.Rows < 0 || table.Rows >= mostRows || (table.Rows == 0) != (table.Path == "") {
			return fmt.Errorf("its entry for %s contradicts itself", table)
		}
		if !table.originsFit() {
			return fmt.Errorf("the origins of %s do not add up to its rows", table)
		}
	}
	for i, join := range m.Joins {
		if !m.joinFits(i, join) {
			return fmt.Errorf("join %d does not fit its tables", i+1)
		}
	}
	if m.Age != nil {
		_, err := m.Age.Reader(m.Tables[0])
		return err
	}
	return nil
}

func (m *Manifest) joinFits(i int, join Join) bool {
	if join.Table < 0 || join.Table >= len(m.Tables) || join.Parent < 0 || join.Parent > i ||
		len(join.Columns) == 0 || len(join.Columns) != len(join.ParentColumns) {
		return false
	}
	if join.Also < 0 || join.Also > i || join.Also > 0 && m.SlotOf(join.Also) != join.Table {
		return false
	}
	_, hasOwn := m.Tables[join.Table].Places(join.Columns...)
	_, hasParents := m.Tables[m.SlotOf(join.Parent)].Places(join.ParentColumns...)
	_, hasKind := m.Tables[join.Table].Places(join.KindColumn)
	return hasOwn && hasParents && (hasKind || join.KindColumn == "")
}

// SlotOf returns the table of a node: 0 is the root, and n the nth join.
func (m *Manifest) SlotOf(node int) int {
	if node == 0 {
		return 0
	}
	return m.Joins[node-1].Table
}

// Nests reports whether the rule's own table is also one of its children.
func (m *Manifest) Nests() bool {
	return slices.ContainsFunc(m.Joins, func(join Join) bool { return join.Table == 0 })
}
