package admin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/stores/messages"
)

func FuzzRecords(f *testing.F) {
	f.Add(`{"id": "1", "interface": "orders", "qos": "EOIO", "queue": "q", "payload": {"a": 1}, "attributes": {"k": "v"}}` + "\n")
	f.Add(`[{"id": "1", "interface": "orders", "qos": "EO", "payload": "text", "await_ack": true}]`)
	f.Fuzz(func(t *testing.T, text string) {
		err := readRecords(strings.NewReader(text), func(message messages.Message, _ Place) error { return message.Check() })
		if err != nil {
			require.IsType(t, BadRecord{}, err)
		}
	})
}
