package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/policy"
)

func TestIDFilesAsSpreadsheetsSaveThem(t *testing.T) {
	t.Parallel()
	subject := &policy.Subject{Name: "customer", Appearances: []policy.Appearance{{ByColumn: &policy.ColumnName{Name: "nick_name"}}}}
	for _, test := range []struct {
		name, text, mistake string
		want                []string
	}{
		{name: "ids.csv", text: "\ufeffann \r\n\r\nbob\u00a0\r", want: []string{"ann", "bob"}},
		{name: "ids.txt", text: "\xff\xfe4\x002\x00\r\x00\n\x00", want: []string{"42"}},
		{name: "ids.txt", text: "cn=ann,dc=acme\n", want: []string{"cn=ann,dc=acme"}},
		{name: "ids.txt", text: "bob\n\"ann\"\n", mistake: "ID number 2 has quotes around it"},
		{name: "ids.txt", text: "ann,\n", mistake: "a comma or a semicolon at one end"},
		{name: "ids.CSV", text: "ann;Berlin\n", mistake: "several columns"},
		{name: "ids.txt", text: "ann\u200b\n", mistake: "an invisible character"},
		{name: "ids.csv", text: "1.23457E+11\r\n", mistake: "an exponent"},
		{name: "ids.csv", text: "1234567890123450000\n7\n", mistake: "zeros after its 15th digit"},
		{name: "ids.csv", text: "1234567890123450000\n1234567890123456789\n", want: []string{"1234567890123450000", "1234567890123456789"}},
		{name: "ids.csv", text: "Nick name\nann\n", mistake: "a heading"},
		{name: "ids.csv", text: "Customer IDs\nann\n", mistake: "a heading"},
		{name: "ids.csv", text: "Kundennummer\n1\n2\n", mistake: "a heading"},
		{name: "ids.txt", text: strings.Repeat("7\n", erase.MaxIDs+1), mistake: "too many IDs"},
	} {
		file := filepath.Join(t.TempDir(), test.name)
		require.NoError(t, os.WriteFile(file, []byte(test.text), 0o600))
		ids, err := commands{&app.App{}}.readIDs(nil, file, subject)
		require.Equal(t, test.want, ids, test.text)
		if test.mistake == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, test.mistake)
		require.NotContains(t, err.Error(), "ann")
	}
}

func FuzzIDs(f *testing.F) {
	f.Add([]byte("\ufeffann \r\n\r\n42\nbob@example.com\n"))
	f.Add([]byte("\xff\xfe4\x002\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		ids, err := commands{&app.App{Stdin: bytes.NewReader(file)}}.readIDs(nil, "-", &policy.Subject{Name: "customer"})
		require.Equal(t, err != nil, len(ids) == 0)
		for _, id := range ids {
			require.True(t, utf8.ValidString(id))
			require.Regexp(t, `^\S(.*\S)?$`, id)
		}
	})
}
