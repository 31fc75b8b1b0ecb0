//go:build !nocloud

package archived

// An archive may lie on Google or Azure.
import _ "github.com/ebb/ebb/internal/archive/storage/cloud"
