package format

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
)

// ManifestsFolder has a folder of manifests for each rule.
const ManifestsFolder = "_manifests"

// ManifestKey is where a segment's manifest lies.
func ManifestKey(rule, segment string) string {
	return path.Join(ManifestsFolder, rule, segment+".json")
}

// DataKey is where one table's part of a segment lies.
func DataKey(table Table, oldest time.Time, segment string) string {
	return path.Join(escape(table.Schema)+"."+escape(table.Name), oldest.UTC().Format(time.DateOnly), segment+".parquet")
}

// undoFolder keeps delete rules' copies away from the tables' folders, which other tools read whole.
const undoFolder = "_undo"

// DataKey is where one of the segment's tables lies.
func (m *Manifest) DataKey(table Table) string {
	key := DataKey(table, m.Oldest, m.Segment)
	if m.Undo {
		return path.Join(undoFolder, key)
	}
	return key
}

// IsUndoCopy tells a delete rule's copy by its files, without its manifest.
func IsUndoCopy(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, undoFolder+"/") })
}

// escape percent-encodes all that could mean something in a path or a glob.
func escape(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
