package policy

import "github.com/ebb/ebb/internal/yamlfile"

// KeepLast keeps the newest rows of each group, however old they are.
type KeepLast struct {
	Rows int64
	// Per are the columns that make a group. With none, the rule's rows are one group.
	Per []ColumnName
	At  Position `json:"-"`
}

// maxKeepLast bounds the rows that are read to judge one row.
const maxKeepLast = 10_000

var keepLastKeys = []string{"rows", "per"}

func (r Reader) keepLast(node *yamlfile.Node) (*KeepLast, error) {
	if node.IsMapping() {
		if _, err := node.Fields(keepLastKeys); err != nil {
			return nil, err
		}
	}
	if node.Get("rows") == nil {
		return nil, node.Errorf("keep_last needs a number of rows: write it like {rows: 5, per: [document_id]}")
	}
	rows, err := node.Get("rows").Int(1, maxKeepLast)
	last := &KeepLast{Rows: rows, At: r.At(node)}
	if per := node.Get("per"); per != nil && err == nil {
		if last.Per, err = r.columns(per); err == nil && len(last.Per) == 0 {
			err = per.Errorf("per is empty: name the columns that make a group, or leave it out to make one group of all rows")
		}
	}
	return last, err
}
