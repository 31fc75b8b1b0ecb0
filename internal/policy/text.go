package policy

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/yamlfile"
)

// urlInText leaves out the punctuation with which YAML, SQL or a sentence goes on after a URL.
var urlInText = regexp.MustCompile(`://[^\s"]*[^\s"',)\]}]`)

// TextWithoutSecrets is the file's text, with all cut from its URLs that could be a secret: the user, the password,
// the query and, since many a webhook has its token there, the path of one that is not an archive's.
func (p *Policy) TextWithoutSecrets() string {
	var text strings.Builder
	done := 0
	for _, at := range urlInText.FindAllStringIndex(p.Text, -1) {
		before, rest := p.Text[done:at[0]], p.Text[at[0]+len("://"):at[1]]
		ends := "/?#"
		for _, scheme := range []string{"s3", "gs", "azblob", "file"} {
			if strings.HasSuffix(before, scheme) {
				ends = "?#"
			}
		}
		text.WriteString(before + "://")
		if address, _, _ := strings.Cut(rest, "?"); strings.Contains(address, "@") {
			text.WriteString("***")
			rest = rest[strings.LastIndex(address, "@"):]
		}
		if end := strings.IndexAny(rest, ends); end >= 0 {
			rest = rest[:end+1] + "***"
		}
		text.WriteString(rest)
		done = at[1]
	}
	return text.String() + p.Text[done:]
}

// ParseArchiveURL reads an archive's URL that is given outside a policy, under this name.
func ParseArchiveURL(name, text string) (string, error) {
	root, err := yamlfile.Parse(name, []byte("url: "+strconv.Quote(text)))
	if err == nil {
		text, err = Reader{file: name}.archiveURL(root.Get("url"))
	}
	return text, InFile(name, err)
}
