//go:build !nocloud

package worker

// An archive may lie on Google or Azure. The command gets both from here too.
import _ "github.com/ebb/ebb/internal/archive/storage/cloud"
