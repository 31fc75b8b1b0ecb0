package policy

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

var (
	variablePattern = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)
	// almostVariable finds $NAME and ${NAME:-x}, which would else become a folder that all shards share.
	almostVariable = regexp.MustCompile(`\$[{A-Za-z_]`)
	schemePattern  = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(/.*)$`)
	bucketPattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
)

// archiveURL and its helpers never repeat the URL in an error, since it could hold a password.
func (r Reader) archiveURL(node *yamlfile.Node) (string, error) {
	text, err := fillVariables(node)
	if err != nil {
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
	case "s3":
		return r.s3URL(rest, node)
	default:
		return "", node.Errorf("archive.url cannot start with %s: give a folder, a file:// or an s3:// URL", scheme+"://")
	}
}

func fillVariables(node *yamlfile.Node) (string, error) {
	text, err := node.Text()
	if err != nil {
		return "", err
	}
	if almostVariable.MatchString(variablePattern.ReplaceAllString(text, "/")) {
		return "", node.Errorf("archive.url has a malformed variable: write it as ${NAME}")
	}
	for _, match := range variablePattern.FindAllStringSubmatch(text, -1) {
		if os.Getenv(match[1]) == "" {
			return "", node.Errorf("archive.url needs %s, which is unset or empty: set it in the environment", match[0])
		}
	}
	return variablePattern.ReplaceAllStringFunc(text, func(variable string) string {
		return os.Getenv(strings.Trim(variable, "${}"))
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

// s3URL checks what follows "s3:".
func (r Reader) s3URL(rest string, node *yamlfile.Node) (string, error) {
	path, hasBucket := strings.CutPrefix(rest, "//")
	path, query, _ := strings.Cut(path, "?")
	bucket, _, _ := strings.Cut(path, "/")
	switch {
	case strings.ContainsAny(bucket, ":@"):
		return "", node.Errorf("archive.url must not hold a user, a password or a port: " +
			"set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead")
	case strings.Contains(rest, "#") || !validS3Options(query):
		return "", node.Errorf("archive.url takes no options but endpoint=http(s)://host, region=name and use_path_style=true or false: " +
			"set the rest in AWS_ variables")
	case !hasBucket || !bucketPattern.MatchString(bucket):
		return "", node.Errorf("archive.url names no valid bucket: write s3://bucket/prefix")
	}
	path = strings.TrimRight(path, "/")
	if !fs.ValidPath(path) {
		return "", node.Errorf("archive.url has an empty part, . or .. in its prefix: write s3://bucket/prefix")
	}
	return strings.TrimSuffix("s3://"+path+"?"+query, "?"), nil
}

func validS3Options(query string) bool {
	options, err := url.ParseQuery(query)
	valid := err == nil
	for name, values := range options {
		switch value := values[0]; name {
		case "endpoint":
			endpoint, err := url.Parse(value)
			valid = valid && err == nil && (endpoint.Scheme == "http" || endpoint.Scheme == "https") &&
				endpoint.Host != "" && endpoint.User == nil && endpoint.RawQuery == ""
		case "region":
			valid = valid && bucketPattern.MatchString(value)
		case "use_path_style":
			valid = valid && (value == "true" || value == "false")
		default:
			return false
		}
		valid = valid && len(values) == 1
	}
	return valid
}
