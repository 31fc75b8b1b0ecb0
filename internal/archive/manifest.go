package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/policy"
)

// formatVersion is the version of the manifests and data files that this build writes and reads.
const formatVersion = 1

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
	// No unit's age lies before Oldest or after Newest.
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Tables starts with the rule's own.
	Tables []Table `json:"tables"`
	Joins  []Join  `json:"joins,omitempty"`
	// Age is nil where the search file has the ages.
	Age    *AgeColumn `json:"age,omitempty"`
	Search *Search    `json:"search,omitempty"`
}

// Table is one table's part of a segment.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Key is the primary key, if there is one.
	Key []string `json:"key,omitempty"`
	// Columns are in the table's order.
	Columns []Column `json:"columns"`
	// Bounds has the least and the greatest value of each integer column of the key.
	Bounds map[string][2]int64 `json:"bounds,omitempty"`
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
	Parent        int      `json:"parent"`
	Columns       []string `json:"columns"`
	ParentColumns []string `json:"parent_columns"`
}

// newSegmentName sorts by time, and is never used twice, not even by a retry.
func newSegmentName() string {
	return time.Now().UTC().Format("20060102T150405.000Z") + "-" + strings.ToLower(rand.Text()[:8])
}

func joinsOf(rule *plan.Rule) []Join {
	var joins []Join
	for _, node := range rule.Nodes[1:] {
		columns, parentColumns := node.JoinColumns()
		joins = append(joins, Join{node.Slot, slices.Index(rule.Nodes, node.Parent), columns, parentColumns})
	}
	return joins
}

// describes reports whether the segment has each of the rule's tables with the columns that it has now.
func (m *Manifest) describes(rule *plan.Rule) bool {
	if len(m.Tables) != len(rule.Tables) {
		return false
	}
	for slot, live := range rule.Tables {
		table := m.Tables[slot]
		if table.Schema != live.Schema || table.Name != live.Name || len(table.Columns) != len(live.Columns) {
			return false
		}
		for i, column := range live.Columns {
			if table.Columns[i].Name != column.Name || table.Columns[i].Type != column.Type {
				return false
			}
		}
	}
	return true
}

// keys lists the segment's files, the manifest first.
func (m *Manifest) keys() []string {
	keys := []string{manifestKey(m.Rule, m.Segment)}
	for _, file := range m.files() {
		keys = append(keys, file.Path)
	}
	return keys
}

// files lists the data files and the search file.
func (m *Manifest) files() (files []File) {
	for _, table := range m.Tables {
		if table.Path != "" {
			files = append(files, table.File)
		}
	}
	if m.Search != nil && m.Search.Path != "" {
		files = append(files, m.Search.File)
	}
	return files
}

// checksum stands for the contents of the data files.
func (m *Manifest) checksum() string {
	sum := sha256.New()
	for _, table := range m.Tables {
		fmt.Fprintln(sum, table.Path, table.Rows, table.SHA256)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func putManifest(ctx context.Context, store Store, m *Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return store.Put(ctx, manifestKey(m.Rule, m.Segment), bytes.NewReader(append(data, '\n')))
}

func readManifest(ctx context.Context, store Store, key string) (*Manifest, error) {
	data, err := fetchAll(ctx, store, key)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive: %w", err)
	}
	// A newer format may have given any other field another shape.
	var m Manifest
	err = json.Unmarshal(data, &m)
	if m.Format > formatVersion {
		return nil, &Fault{Path: key, Kind: FaultNewer, Detail: fmt.Sprintf("has format %d, and this ebb reads only up to %d", m.Format, formatVersion)}
	}
	if err == nil {
		err = m.check(key)
	}
	if err != nil {
		return nil, damaged(key, err.Error())
	}
	return &m, nil
}

// manifestOf reads a segment's manifest back from the store, and checks it against the ledger.
func (a *Archive) manifestOf(ctx context.Context, segment ledger.Segment) (*Manifest, error) {
	m, err := readManifest(ctx, a.Store, segment.Files[0])
	if err == nil && m.checksum() != segment.Checksum {
		return nil, damaged(segment.Files[0], "it does not list the files that were written")
	}
	return m, err
}
