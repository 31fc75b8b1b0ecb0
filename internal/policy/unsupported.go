package policy

import (
	"slices"

	"github.com/ebb/ebb/internal/yamlfile"
)

// unsupported lists what the parser understands but the engine does not carry out.
// A policy that asks for one of these is refused, so that it is never ignored.
var unsupported = []string{
	"search",
	"partitions",
	"maintain",
	"archive.keep",
	"an s3:// archive",
	"pace.rows_per_second",
	"pace.max_wal_per_second",
	"pace.max_replica_lag",
}

// supports refuses a feature that is listed as unsupported.
func (r reader) supports(feature string, node *yamlfile.Node) error {
	if slices.Contains(r.unsupported, feature) {
		return notSupported(feature, node)
	}
	return nil
}

// refuseReserved refuses keys that have a meaning, but that the parser cannot read.
func refuseReserved(node *yamlfile.Node, keys ...string) error {
	for _, key := range keys {
		if value := node.Get(key); value != nil {
			return notSupported(key, value)
		}
	}
	return nil
}

func notSupported(feature string, node *yamlfile.Node) error {
	return node.Errorf("%s is not supported by this version: remove it", feature)
}
