//go:build !linux

package storage

import "os"

// forgetCached does nothing where a file cannot be dropped from the cache.
func forgetCached(*os.File) {}
