package dbschema

// Messages is the message store.
var Messages = Set{name: "messages", schema: "ebb_messages"}

func init() { stores = append(stores, Messages) }
