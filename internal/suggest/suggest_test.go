package suggest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNearest(t *testing.T) {
	t.Parallel()
	known := []string{"orders", "order_items", "age", "where", "Größe", "x"}
	for word, want := range map[string]string{
		"order":      "orders",
		"ORDERS":     "orders",
		"orderitems": "order_items",
		"aeg":        "age",
		"whree":      "where",
		"grösse":     "Größe",
		"customers":  "",
		"y":          "",
		"":           "",
	} {
		require.Equal(t, want, Nearest(word, known), word)
	}
	require.Equal(t, "cat", Nearest("hat", []string{"cat", "bat"}))
}

func TestHint(t *testing.T) {
	t.Parallel()
	require.Equal(t, `: did you mean "orders"?`, Hint("order", []string{"orders"}))
	require.Empty(t, Hint("order", nil))
}
