package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const oldestPostgres = 14

// postgresPrograms always come from one installation, as their versions must agree.
var postgresPrograms = []string{"postgres", "initdb", "pg_basebackup", "pg_dump", "pg_restore", "pgbench", "psql"}

var (
	postgresPackage = software{program: "postgres", conda: "postgresql",
		remedy: "install PostgreSQL 14 or later (apt install postgresql, brew install postgresql) or set EBB_POSTGRES_BIN to its bin folder"}
	packages = map[string]software{
		"temporal": {program: "temporal", conda: "temporalio-cli", pins: temporalPins,
			remedy: "put the Temporal CLI on your PATH (https://docs.temporal.io/cli; brew install temporal)"},
		"duckdb": {program: "duckdb", conda: "duckdb-cli", remedy: "install the DuckDB CLI"},
		"weed":   {program: "weed", conda: "seaweedfs", remedy: "install SeaweedFS"},
	}
)

// Program returns the path of temporal, duckdb, weed, or one of PostgreSQL's
// programs. One that is missing is installed into the user's cache, and say,
// which may be nil, is told.
func Program(ctx context.Context, name string, say func(string)) (string, error) {
	if slices.Contains(postgresPrograms, name) {
		bin, err := postgresBin(ctx, say)
		if err != nil {
			return "", err
		}
		path := filepath.Join(bin, name)
		if !executable(path) {
			return "", fmt.Errorf("%s not found in %s: install the rest of that PostgreSQL, or set EBB_POSTGRES_BIN", name, bin)
		}
		return path, nil
	}
	wanted, known := packages[name]
	if !known {
		return "", fmt.Errorf("unknown program %q", name)
	}
	if path := findProgram(name); path != "" {
		return path, nil
	}
	cache, err := userCache()
	if err != nil {
		return "", fmt.Errorf("%s not found, and no cache to put it in (%w): %s", name, err, wanted.remedy)
	}
	return wanted.install(ctx, cache, say)
}

// searchPath is PATH, then the folders that installers use without always
// adding them to it.
func searchPath() []string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/opt/homebrew/bin", "/usr/local/bin")
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".local/bin"), filepath.Join(home, ".temporalio/bin"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

func findProgram(name string) string {
	for _, dir := range searchPath() {
		if path := filepath.Join(dir, name); executable(path) {
			return path
		}
	}
	return ""
}

func executable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

func userCache() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "ebb"), err
}

func postgresBin(ctx context.Context, say func(string)) (string, error) {
	if dir := os.Getenv("EBB_POSTGRES_BIN"); dir != "" {
		bin, err := checkPostgres(ctx, dir)
		if err != nil {
			return "", fmt.Errorf("EBB_POSTGRES_BIN must name the bin folder of a PostgreSQL server: %w", err)
		}
		return bin, nil
	}
	for _, dir := range append(searchPath(), postgresFolders()...) {
		if bin, err := checkPostgres(ctx, dir); err == nil {
			return bin, nil
		}
	}
	cache, err := userCache()
	if postgresUser() != nil {
		cache, err = "/var/cache/ebb", nil // root's home is closed to other users
	}
	if err != nil {
		return "", fmt.Errorf("postgres not found, and no cache to put it in (%w): %s", err, postgresPackage.remedy)
	}
	path, err := postgresPackage.install(ctx, cache, say)
	if err != nil {
		return "", err
	}
	return checkPostgres(ctx, filepath.Dir(path))
}

// postgresFolders lists where packagers put PostgreSQL, each one's newest first.
func postgresFolders() []string {
	var dirs []string
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		"/usr/libexec/postgresql*",
		"/usr/local/pgsql/bin",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
	} {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

var postgresVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// checkPostgres follows dir's postgres to the installation that it belongs to,
// and returns that bin folder if a server can be run from it.
func checkPostgres(ctx context.Context, dir string) (string, error) {
	path, err := filepath.Abs(filepath.Join(dir, "postgres"))
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	bin := filepath.Dir(path)
	for _, sibling := range []string{"initdb", "pg_basebackup"} {
		if !executable(filepath.Join(bin, sibling)) {
			return "", fmt.Errorf("%s has no %s", bin, sibling)
		}
	}
	out, err := postgresCommand(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("run %s as an unprivileged user: %w", path, err)
	}
	if match := postgresVersion.FindSubmatch(out); match != nil {
		if major, _ := strconv.Atoi(string(match[1])); major >= oldestPostgres {
			return bin, nil
		}
	}
	return "", fmt.Errorf("%s is not PostgreSQL %d or later", path, oldestPostgres)
}
