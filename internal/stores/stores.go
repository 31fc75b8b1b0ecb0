// Package stores lists the stores, and loads policies that may use them.
package stores

import (
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores/calls"
	"github.com/ebb/ebb/internal/stores/messages"
	"github.com/ebb/ebb/internal/stores/stage"
)

var all = []policy.StoreReader{messages.Store, calls.Store, stage.Store}

// Load is policy.Load with every store.
func Load(path string) (*policy.Policy, error) { return policy.Load(path, all...) }

// LoadWith is policy.LoadWith with every store.
func LoadWith(path string, variables map[string]string) (*policy.Policy, error) {
	return policy.LoadWith(path, variables, all...)
}

// Parse is policy.Parse with every store.
func Parse(file string, data []byte) (*policy.Policy, error) { return policy.Parse(file, data, all...) }
