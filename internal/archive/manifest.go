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
}

// Table is one table's part of a segment.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Key is the primary key, if there is one.
	Key []string `json:"key,omitempty"`
	// Columns are in the table's order.
	Columns []Column `json:"columns"`
	File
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
	for _, table := range m.Tables {
		if table.Path != "" {
			keys = append(keys, table.Path)
		}
	}
	return keys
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
	var m Manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, damaged(key, err.Error())
	}
	if m.Format > formatVersion {
		return nil, fmt.Errorf("%s has format %d, and this ebb reads only up to %d: upgrade ebb", key, m.Format, formatVersion)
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

func damaged(key, how string) error {
	return fmt.Errorf("archive file %s is damaged (%s): check the storage", key, how)
}
