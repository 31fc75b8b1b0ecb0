package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The kinds of Fault.
const (
	FaultMissing = "missing"
	FaultDamaged = "damaged"
	FaultNewer   = "newer"
	FaultStray   = "stray"
)

// Fault is what is wrong with one file of an archive.
type Fault struct {
	Path   string `json:"path"`
	Kind   string `json:"kind"`
	Detail string `json:"detail,omitempty"`
}

func (f *Fault) Error() string {
	switch f.Kind {
	case FaultMissing:
		return fmt.Sprintf("archive file %s is missing: check the storage", f.Path)
	case FaultNewer:
		return fmt.Sprintf("%s %s: upgrade ebb", f.Path, f.Detail)
	case FaultStray:
		return fmt.Sprintf("archive file %s belongs to no segment: move it out of the archive", f.Path)
	}
	return fmt.Sprintf("archive file %s is damaged (%s): check the storage", f.Path, f.Detail)
}

func damaged(key, how string) error { return &Fault{Path: key, Kind: FaultDamaged, Detail: how} }

// orMissing turns the absence of a file that should be there into a Fault.
func orMissing(key string, err error) error {
	if absent(err) {
		return &Fault{Path: key, Kind: FaultMissing}
	}
	return err
}

// check refuses a manifest that would lead a reader astray, or have expiry remove a file that is not its own.
func (m *Manifest) check(key string) error {
	switch {
	case m.Format < 1 || len(m.Tables) == 0 || m.Segment == "":
		return errors.New("it is not a manifest")
	case manifestKey(m.Rule, m.Segment) != key:
		return fmt.Errorf("it describes segment %q of rule %q", m.Segment, m.Rule)
	}
	for _, file := range m.files() {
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
	}
	for i, join := range m.Joins {
		if !m.joinFits(i, join) {
			return fmt.Errorf("join %d does not fit its tables", i+1)
		}
	}
	if m.Age != nil {
		_, err := m.Age.reader(m.Tables[0])
		return err
	}
	return nil
}

func (m *Manifest) joinFits(i int, join Join) bool {
	if join.Table < 0 || join.Table >= len(m.Tables) || join.Parent < 0 || join.Parent > i ||
		len(join.Columns) == 0 || len(join.Columns) != len(join.ParentColumns) {
		return false
	}
	_, hasOwn := m.Tables[join.Table].Places(join.Columns...)
	_, hasParents := m.Tables[m.slotOf(join.Parent)].Places(join.ParentColumns...)
	return hasOwn && hasParents
}

// slotOf returns the table of a node: 0 is the root, and n the nth join.
func (m *Manifest) slotOf(node int) int {
	if node == 0 {
		return 0
	}
	return m.Joins[node-1].Table
}

// nests reports whether the rule's own table is also one of its children.
func (m *Manifest) nests() bool {
	return slices.ContainsFunc(m.Joins, func(join Join) bool { return join.Table == 0 })
}
