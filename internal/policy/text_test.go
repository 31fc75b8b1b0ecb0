package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTextLosesWhatCouldBeASecretInAURL(t *testing.T) {
	for text, want := range map[string]string{
		"archive: {url: s3://acme/ebb, keep: 1y}":          "archive: {url: s3://acme/ebb, keep: 1y}",
		"{url: 's3://acme/ebb?endpoint=http://h/x', a: b}": "{url: 's3://acme/ebb?***', a: b}",
		`url: "https://hooks.test/T0/secret" # ok`:         `url: "https://hooks.test/***" # ok`,
		"url: https://api.test?key=a'b@c\nnext: 1":         "url: https://api.test?***\nnext: 1",
		"# was postgres://ann:p@s/s@db.test/shop":          "# was postgres://***@db.test/***",
		"where: id = 7 # no URL":                           "where: id = 7 # no URL",
	} {
		require.Equal(t, want, (&Policy{Text: text}).TextWithoutSecrets())
	}
}
