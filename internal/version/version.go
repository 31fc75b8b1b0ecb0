// Package version says which ebb this is.
package version

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/ebb/ebb"

// released is set by the linker in a release's binaries.
var released string

// String is ebb's own version, also inside a program that embeds it.
func String() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, each := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if each.Path == module {
				built = each.Version
			}
		}
	}
	return cmp.Or(released, built, "(devel)")
}
