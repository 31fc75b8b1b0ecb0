// Package docs_test checks the manual against the repository.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/policy"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

// readAll returns the repository's files that end in suffix, by their paths from this folder's parent.
func readAll(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	repository := os.DirFS("..")
	require.NoError(t, fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, suffix) {
			return err
		}
		data, err := fs.ReadFile(repository, path)
		files[path] = string(data)
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := readAll(t, ".md")
	anchors := map[string]bool{}
	for path, text := range pages {
		for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			anchors[path+"#"+strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(filepath.Join("..", target))
			assert.NoError(t, err, "%s links to a missing file", path)
			assert.True(t, match[2] == "" || anchors[target+match[2]], "%s links to the missing heading %s", path, target+match[2])
		}
	}
}

func TestNamedTestsExist(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^func (\w+)\(`)
	declared := map[string]bool{}
	for _, source := range readAll(t, "_test.go") {
		for _, match := range declaration.FindAllStringSubmatch(source, -1) {
			declared[match[1]] = true
		}
	}
	mention := regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w*)`")
	for path, text := range readAll(t, ".md") {
		for _, match := range mention.FindAllStringSubmatch(text, -1) {
			assert.True(t, declared[match[1]], "%s names %s, which does not exist", path, match[1])
		}
	}
}

func TestRecipesAreTheTestedExamples(t *testing.T) {
	var examples string
	for _, name := range []string{"totals.sql", "files.sql", "files.yaml", "files.sh"} {
		text, err := os.ReadFile("../examples/" + name)
		require.NoError(t, err)
		examples += string(text)
	}
	blocks := codeBlock.FindAllStringSubmatch(readAll(t, ".md")["docs/reference/recipes.md"], -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.Contains(t, examples, block[2])
	}
}

func TestPoliciesInTheGuideParse(t *testing.T) {
	for path, text := range readAll(t, ".md") {
		if path != "README.md" && filepath.Dir(path) != "docs/guide" {
			continue
		}
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "yaml" {
				continue
			}
			example := block[2]
			if !strings.Contains(example, "rules:") {
				example += "rules: [{name: any, table: any, keep: forever}]\n"
			}
			_, err := policy.Parse("ebb.yaml", []byte(example))
			assert.NoError(t, err, path)
		}
	}
}
