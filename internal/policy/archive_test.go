package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArchiveURL(t *testing.T) {
	t.Setenv("EBB_TEST_SHARD", "07")
	t.Setenv("EBB_TEST_EMPTY", "")
	t.Setenv("EBB_TEST_URL", "s3://key:hunter2@acme")
	parse := func(url string) (*Policy, error) {
		return Parse("/etc/ebb/ebb.yaml", []byte(oneRule+"archive:\n  url: "+url))
	}
	for url, want := range map[string]string{
		"old":                    "/etc/ebb/old",
		"../old rows/":           "/etc/old rows",
		"/srv/${EBB_TEST_SHARD}": "/srv/07",
		"file:///srv/old%20rows": "/srv/old rows",
		"FILE://localhost/srv":   "/srv",
		"file://./old":           "/etc/ebb/old",
		"s3://acme/a/?endpoint=http://s3:8333&region=eu&use_path_style=true": "s3://acme/a?endpoint=http://s3:8333&region=eu&use_path_style=true",
		"s3://acme":                    "s3://acme",
		"S3://acme/${EBB_TEST_SHARD}/": "s3://acme/07",

		"s3://acme?kmskeyid=arn:aws:kms:eu-west-1:1:key/a-b":  "s3://acme?kmskeyid=arn:aws:kms:eu-west-1:1:key/a-b",
		"gs://acme/a/?kmskeyid=projects/p/cryptoKeys/k":       "gs://acme/a?kmskeyid=projects/p/cryptoKeys/k",
		"azblob://acme/?storage_account=a&encryption_scope=s": "azblob://acme?storage_account=a&encryption_scope=s",
	} {
		policy, err := parse(url)
		require.NoError(t, err, url)
		require.Equal(t, want, policy.Archive.URL)
	}
	for url, want := range map[string]string{
		"/srv/${EBB_TEST_UNSET}":                       "needs ${EBB_TEST_UNSET}, which is unset or empty",
		"/srv/${EBB_TEST_EMPTY}":                       "needs ${EBB_TEST_EMPTY}, which is unset or empty",
		"/srv/$EBB_TEST_SHARD":                         "has a malformed variable",
		"/srv/${EBB_TEST_SHARD:-1}":                    "has a malformed variable",
		"~/old":                                        "does not expand ~",
		"file://server/old":                            "is not the URL of a local folder",
		"ftp://key:hunter2@acme/old":                   "cannot start with ftp://",
		"s3://key:hunter2@acme/old":                    "must not hold a user",
		"s3://key:hunter2/x@acme":                      "must not hold a user",
		"${EBB_TEST_URL}":                              "must not hold a user",
		"s3://acme?secret=hunter2":                     "takes no options",
		"s3://acme?endpoint=http://key:hunter2@s3":     "takes no options",
		"s3://acme/a/../b":                             "has an empty part, . or ..",
		"s3:///old":                                    "names no valid bucket",
		"s3://acme?kmskeyid=":                          "takes no options",
		"s3://acme?kmskeyid=k&ssetype=AES256":          "takes no options",
		"gs://acme?region=eu":                          "takes no options",
		"azblob://acme?sig=hunter2":                    "takes no options",
		"azblob://acme?endpoint=https://a?sig=hunter2": "takes no options",
		"azblob://key:hunter2@acme":                    "must not hold a user",
		"gs:///old":                                    "names no valid bucket: write gs://",
		"s3:/acme":                                     "names no valid bucket",
	} {
		_, err := parse(url)
		requireMistake(t, err, "/etc/ebb/ebb.yaml:8: archive.url "+want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnArchivePeriodBelowTheRulesIsAMistake(t *testing.T) {
	parse := func(archive, rule string) error {
		_, err := Parse("ebb.yaml", []byte("archive: {url: a, keep: "+archive+"}\nrules: [{name: r, table: t, age: at, action: archive, keep: "+rule+"}]"))
		return err
	}
	for _, c := range [][2]string{{"1y", "2y"}, {"forever", "2y, archive: {keep: 1y}"}, {"29d", "30d, schemas: t_*"}} {
		require.ErrorContains(t, parse(c[0], c[1]), "make archive.keep the longer one", c)
	}
	for _, c := range [][2]string{{"1y", "2y, archive: {keep: 3y}"}, {"365d", "1y"}, {"1mo", "30d"}, {"1y", "forever"}} {
		require.NoError(t, parse(c[0], c[1]), c)
	}
}
