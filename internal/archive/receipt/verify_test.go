package receipt

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
)

// rewrite seals some receipts anew, one on top of the other, and the head too if the last of them is the newest.
func (f fixture) rewrite(key ed25519.PrivateKey, numbers ...int64) {
	var previous string
	for i, number := range numbers {
		r, err := Read(f.t.Context(), f.store, number)
		require.NoError(f.t, err)
		if r.By = "another"; i > 0 {
			r.Previous = previous
		}
		file, err := encode(r, key)
		require.NoError(f.t, err)
		f.replace(format.ReceiptKey(number), file)
		if previous = r.SHA256; number == 3 {
			f.rewriteHead(key, r)
		}
	}
}

func (f fixture) rewriteHead(key ed25519.PrivateKey, r *Receipt) {
	file, err := encode(&head{Newest: r.Number, NewestSHA256: r.SHA256}, key)
	require.NoError(f.t, err)
	f.replace(format.HeadKey, file)
}

func TestEachEditedOrMissingReceiptIsNamed(t *testing.T) {
	whole := newFixture(t)
	whole.write(firstKey, "a", "b", "c")
	second, third := format.ReceiptKey(2), format.ReceiptKey(3)
	remove := func(keys ...string) func(fixture) {
		return func(f fixture) {
			for _, key := range keys {
				require.NoError(f.t, os.Remove(f.path(key)))
			}
		}
	}
	edit := func(key, pattern, with string) func(fixture) {
		return func(f fixture) { f.replace(key, regexp.MustCompile(pattern).ReplaceAll(f.file(key), []byte(with))) }
	}
	for name, c := range map[string]struct {
		damage func(fixture)
		want   []string
	}{
		"nothing":                {func(fixture) {}, nil},
		"a word":                 {edit(second, `"b"`, `"x"`), []string{"2 damaged"}},
		"a field in line 1":      {edit(second, `^\{`, `{"note": "x", `), []string{"2 damaged"}},
		"CRLF":                   {edit(second, "\n", "\r\n"), []string{"2 damaged"}},
		"emptied":                {edit(second, `(?s).*`, ""), []string{"2 damaged"}},
		"the signature":          {edit(third, `"signature": "\w+"`, `"signature": ""`), []string{"3 damaged"}},
		"the first gone":         {remove(format.ReceiptKey(1)), []string{"1 missing"}},
		"the middle gone":        {remove(second), []string{"2 missing"}},
		"the newest gone":        {remove(third), []string{"3 missing"}},
		"the newest and head":    {remove(third, format.HeadKey), []string{"head missing"}},
		"all gone":               {remove(format.ReceiptKey(1), second, third, format.HeadKey), []string{"_receipts missing"}},
		"another's place":        {func(f fixture) { f.replace(second, f.file(third)) }, []string{"2 damaged"}},
		"a receipt for the head": {func(f fixture) { remove(third)(f); f.replace(format.HeadKey, f.file(second)) }, []string{"head damaged"}},
		"sealed anew":            {func(f fixture) { f.rewrite(firstKey, 2) }, []string{"2 damaged"}},
		"the newest sealed anew": {func(f fixture) { f.rewrite(firstKey, 3); f.replace(format.HeadKey, whole.file(format.HeadKey)) }, []string{"3 damaged"}},
		"the last unsigned":      {func(f fixture) { f.rewrite(nil, 3) }, []string{"3 damaged"}},
		"all unsigned":           {func(f fixture) { f.rewrite(nil, 1, 2, 3) }, []string{"3 damaged"}},
		"all by another key":     {func(f fixture) { f.rewrite(secondKey, 1, 2, 3) }, []string{"1 damaged"}},
		"a word and its hash": {func(f fixture) {
			before := hashOf(bodyOf(f.file(format.HeadKey)))
			edit(format.HeadKey, `"newest": 3`, `"newest":  3`)(f)
			edit(format.HeadKey, before, hashOf(bodyOf(f.file(format.HeadKey))))(f)
		}, []string{"head damaged"}},
		"an unsigned head for a shorter chain": {func(f fixture) {
			remove(third)(f)
			r, err := Read(f.t.Context(), f.store, 2)
			require.NoError(f.t, err)
			f.rewriteHead(nil, r)
		}, []string{"head damaged"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{t: t, store: openFolder(t, t.TempDir())}
			require.NoError(t, os.CopyFS(f.store.URL(), os.DirFS(whole.store.URL())))
			c.damage(f)
			require.Equal(t, c.want, f.faults(trusting(firstKey)))
		})
	}
}

func TestAnUnsignedChainShowsAnEditAndANotedHashShowsARewrite(t *testing.T) {
	f := newFixture(t)
	f.write(nil, "a", "b", "c")
	noted := Trust{Includes: []string{hashOf(bodyOf(f.file(format.ReceiptKey(3))))}}
	require.Empty(t, f.faults(noted))
	f.rewrite(nil, 2, 3)
	require.Equal(t, []string{"_receipts missing"}, f.faults(noted))

	f.replace(format.ReceiptKey(3), bytes.Replace(f.file(format.ReceiptKey(3)), []byte(`"c"`), []byte(`"x"`), 1))
	require.Equal(t, []string{"3 damaged"}, f.faults(Trust{}))
}
