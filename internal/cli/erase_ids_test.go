package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIDFilesAsSpreadsheetsSaveThem(t *testing.T) {
	t.Parallel()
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
	} {
		file := filepath.Join(t.TempDir(), test.name)
		require.NoError(t, os.WriteFile(file, []byte(test.text), 0o600))
		ids, err := commands{}.readIDs(nil, file)
		require.Equal(t, test.want, ids, test.text)
		if test.mistake == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, test.mistake)
		require.NotContains(t, err.Error(), "ann")
	}
}
