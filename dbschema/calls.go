package dbschema

// Calls is the store for exactly-once calls.
var Calls = Set{name: "calls", schema: "ebb_calls"}

func init() { stores = append(stores, Calls) }
