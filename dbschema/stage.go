package dbschema

// Stage holds the staging pools: documents, raw and canonical items, and their queues.
var Stage = Set{name: "stage", schema: "ebb_stage"}

func init() { stores = append(stores, Stage) }
