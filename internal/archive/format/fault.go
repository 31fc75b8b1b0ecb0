package format

import (
	"fmt"

	"github.com/ebb/ebb/internal/archive/storage"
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

// Damaged returns the Fault of a file whose contents are wrong.
func Damaged(key, how string) error { return &Fault{Path: key, Kind: FaultDamaged, Detail: how} }

// OrMissing turns the absence of a file that should be there into a Fault.
func OrMissing(key string, err error) error {
	if storage.IsAbsent(err) {
		return &Fault{Path: key, Kind: FaultMissing}
	}
	return err
}
