package policy

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	variablePattern = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)
	// almostVariable finds $NAME and ${NAME:-x}, which would else become a folder that all shards share.
	almostVariable = regexp.MustCompile(`\$[{A-Za-z_]`)
	schemePattern  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(/.*)$`)
	bucketPattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	keyNamePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.:/-]*$`)
)

// archiveURL and its helpers never repeat the URL in an error, since it could hold a password.
func (r Reader) archiveURL(node *yamlfile.Node) (string, error) {
	text, err := r.fillVariables(node)
	if err != nil {
		return "", err
	}
	if err := checkCurlyQuotes(text, node); err != nil {
		return "", err
	}
	if strings.ContainsAny(text, "\x00\n\r") {
		return "", node.Errorf("archive.url holds a line break or a NUL: remove it")
	}
	match := schemePattern.FindStringSubmatch(text)
	if match == nil {
		return r.folder(text, node)
	}
	switch scheme, rest := strings.ToLower(match[1]), match[2]; scheme {
	case "file":
		path, err := filePath(rest, node)
		if err != nil {
			return "", err
		}
		return r.folder(path, node)
	case "s3", "gs", "azblob":
		return bucketURL(scheme, rest, node)
	default:
		return "", node.Errorf("archive.url cannot start with %s: give a folder, or a file://, s3://, gs:// or azblob:// URL", scheme+"://")
	}
}

func (r Reader) fillVariables(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
	if err != nil {
		return "", err
	}
	if almostVariable.MatchString(variablePattern.ReplaceAllString(text, "/")) {
		return "", node.Errorf("archive.url has a malformed variable: write it as ${NAME}")
	}
	valueOf, place := os.Getenv, "the environment"
	if r.variables != nil {
		valueOf, place = func(name string) string { return r.variables[name] }, "this database's env in the fleet's file"
	}
	for _, match := range variablePattern.FindAllStringSubmatch(text, -1) {
		if valueOf(match[1]) == "" {
			return "", node.Errorf("archive.url needs %s, which is unset or empty: set it in %s", match[0], place)
		}
	}
	return variablePattern.ReplaceAllStringFunc(text, func(variable string) string {
		return valueOf(strings.Trim(variable, "${}"))
	}), nil
}

func (r Reader) folder(path string, node *yamlfile.Node) (string, error) {
	if strings.HasPrefix(path, "~") {
		return "", node.Errorf("archive.url does not expand ~: write ${HOME}")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.file), path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", node.Errorf("cannot find the archive's folder (%v): give an absolute path", err)
	}
	return absolute, nil
}

// filePath returns the folder named by what follows "file:".
func filePath(rest string, node *yamlfile.Node) (string, error) {
	parsed, err := url.Parse("file:" + rest)
	if err == nil && parsed.User == nil && parsed.Path != "" && !strings.ContainsAny(rest, "?#") &&
		!strings.ContainsRune(parsed.Path, 0) {
		switch parsed.Host {
		case "", "localhost":
			return parsed.Path, nil
		case ".", "..":
			return parsed.Host + parsed.Path, nil
		}
	}
	return "", node.Errorf("archive.url is not the URL of a local folder: write file:///path, or just the path")
}

// bucketKinds has, for each scheme of object storage, its options and the remedies for what a URL may not hold.
var bucketKinds = map[string]struct {
	options            []string
	usage, credentials string
}{
	"s3": {
		[]string{"endpoint", "region", "use_path_style", "kmskeyid", "ssetype"},
		"endpoint=http(s)://host, region=name, use_path_style=true or false, kmskeyid=key and " +
			"ssetype=aws:kms, aws:kms:dsse or (without a key) AES256: set the rest in AWS_ variables",
		"AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL",
	},
	"gs": {
		[]string{"endpoint", "kmskeyid"},
		"endpoint=http(s)://host and kmskeyid=key: name the credentials in GOOGLE_APPLICATION_CREDENTIALS",
		"GOOGLE_APPLICATION_CREDENTIALS",
	},
	"azblob": {
		[]string{"endpoint", "storage_account", "encryption_scope"},
		"endpoint=http(s)://host, storage_account=name and encryption_scope=name: set the rest in AZURE_ variables",
		"AZURE_STORAGE_ACCOUNT and AZURE_STORAGE_KEY",
	},
}

// bucketURL checks what follows the scheme and its colon.
func bucketURL(scheme, rest string, node *yamlfile.Node) (string, error) {
	kind := bucketKinds[scheme]
	path, hasBucket := strings.CutPrefix(rest, "//")
	path, query, _ := strings.Cut(path, "?")
	bucket, _, _ := strings.Cut(path, "/")
	switch {
	case strings.ContainsAny(bucket, ":@"):
		return "", node.Errorf("archive.url must not hold a user, a password or a port: set %s instead", kind.credentials)
	case strings.Contains(rest, "#") || !validOptions(query, kind.options):
		return "", node.Errorf("archive.url takes no options but %s", kind.usage)
	case !hasBucket || !bucketPattern.MatchString(bucket):
		return "", node.Errorf("archive.url names no valid bucket: write %s://bucket/prefix", scheme)
	}
	path = strings.TrimRight(path, "/")
	if !fs.ValidPath(path) {
		return "", node.Errorf("archive.url has an empty part, . or .. in its prefix: write %s://bucket/prefix", scheme)
	}
	return strings.TrimSuffix(scheme+"://"+path+"?"+query, "?"), nil
}

func validOptions(query string, known []string) bool {
	options, err := url.ParseQuery(query)
	if err != nil {
		return false
	}
	for name, values := range options {
		if !slices.Contains(known, name) || len(values) != 1 || !validOption(name, options) {
			return false
		}
	}
	return true
}

func validOption(name string, options url.Values) bool {
	switch value := options.Get(name); name {
	case "endpoint":
		endpoint, err := url.Parse(value)
		return err == nil && (endpoint.Scheme == "http" || endpoint.Scheme == "https") &&
			endpoint.Host != "" && endpoint.User == nil && endpoint.RawQuery == ""
	case "use_path_style":
		return value == "true" || value == "false"
	case "kmskeyid":
		return keyNamePattern.MatchString(value)
	case "ssetype":
		return value == "aws:kms" || value == "aws:kms:dsse" || value == "AES256" && !options.Has("kmskeyid")
	default:
		return bucketPattern.MatchString(value)
	}
}
