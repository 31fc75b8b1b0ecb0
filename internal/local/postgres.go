package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

const superuser = "postgres"

// PostgresOptions configures StartPostgres.
type PostgresOptions struct {
	// Settings are lines of postgresql.conf, so ALTER SYSTEM overrides them.
	Settings map[string]string
	// Say, which may be nil, is told of slow steps.
	Say func(string)
}

// Postgres is a PostgreSQL server on loopback, in a temporary folder.
type Postgres struct {
	bin      string
	folder   *scratch
	settings map[string]string
	password string
	port     int

	mu      sync.Mutex
	process *process
}

// StartPostgres starts a server and waits until it accepts connections.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	bin, err := postgresBin(ctx, options.Say)
	if err != nil {
		return nil, err
	}
	p := &Postgres{bin: bin, settings: maps.Clone(options.Settings), password: rand.Text()}
	if err := p.start(ctx, p.initialize); err != nil {
		return nil, err
	}
	return p, nil
}

// StartStandby starts a streaming standby of p, with p's
// settings and password. The caller stops it.
func (p *Postgres) StartStandby(ctx context.Context) (*Postgres, error) {
	standby := &Postgres{bin: p.bin, settings: p.settings, password: p.password}
	err := standby.start(ctx, func(ctx context.Context) error {
		return standby.run(ctx, "pg_basebackup", "--pgdata", standby.data(),
			"--host", loopback, "--port", strconv.Itoa(p.port), "--username", superuser, "--no-password",
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	})
	if err != nil {
		return nil, err
	}
	err = standby.process.await(ctx, standby.probe("SELECT true FROM pg_stat_wal_receiver WHERE status = 'streaming'"))
	if err != nil {
		return nil, errors.Join(err, standby.Stop())
	}
	return standby, nil
}

// URL returns the superuser's URL for a database. "postgres" exists from the start.
func (p *Postgres) URL(database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, p.password),
		Host:     address(p.port),
		Path:     "/" + database,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Stop ends the server, without a checkpoint, and removes its folder. Calling it again does nothing.
func (p *Postgres) Stop() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.process.stop("QUIT"), p.folder.remove())
}

// Crash stops the server without a checkpoint, so Restart has to recover.
func (p *Postgres) Crash() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.process.stop("QUIT") // Restart and Stop report a server that stays
}

// Restart starts the server again on its port, after a clean shutdown if it
// still runs.
func (p *Postgres) Restart(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.process.stop("INT"); err != nil {
		return err
	}
	return p.serve(ctx)
}

func (p *Postgres) data() string { return filepath.Join(p.folder.dir, "data") }

// start brings the server up, once fill has filled its empty data folder.
func (p *Postgres) start(ctx context.Context, fill func(context.Context) error) (err error) {
	parent := os.TempDir()
	if !postgresCanEnter(ctx, parent) {
		parent = "/tmp"
	}
	if p.folder, err = newScratch(parent, "postgres"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Stop())
		}
	}()
	if err := errors.Join(os.Chmod(p.folder.dir, 0o711), os.Mkdir(p.data(), 0o700), giveToPostgres(p.data())); err != nil {
		return err
	}
	if err := fill(ctx); err != nil {
		return err
	}
	if err := p.configure(); err != nil {
		return err
	}
	return retryPorts(func() error {
		if err := ChoosePorts(&p.port); err != nil {
			return err
		}
		return p.serve(ctx)
	})
}

func (p *Postgres) initialize(ctx context.Context) error {
	passwordFile := filepath.Join(p.folder.dir, "password")
	if err := writeForPostgres(passwordFile, p.password); err != nil {
		return err
	}
	err := p.run(ctx, "initdb", "--pgdata", p.data(), "--username", superuser, "--pwfile", passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	conf, err := os.OpenFile(filepath.Join(p.data(), "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString("include 'ebb.conf'\n")
	return errors.Join(err, conf.Close())
}

func (p *Postgres) configure() error {
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`)
	var conf strings.Builder
	conf.WriteString("timezone = 'UTC'\n")
	for name, value := range p.settings {
		fmt.Fprintf(&conf, "%s = '%s'\n", name, quote.Replace(value))
	}
	return writeForPostgres(filepath.Join(p.data(), "ebb.conf"), conf.String())
}

func writeForPostgres(path, text string) error {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return giveToPostgres(path)
}

func (p *Postgres) run(ctx context.Context, program string, args ...string) error {
	cmd := postgresCommand(ctx, filepath.Join(p.bin, program), args...)
	cmd.Env = append(cmd.Env, "PGPASSWORD="+p.password)
	cmd.ExtraFiles = []*os.File{p.folder.hold}
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("%s: %w: %s", program, err, lastLines(out)))
	}
	return nil
}

func (p *Postgres) serve(ctx context.Context) error {
	server := launch{
		name: "postgres",
		command: []string{filepath.Join(p.bin, "postgres"), "-D", p.data(),
			"-h", loopback, "-p", strconv.Itoa(p.port), "-c", "unix_socket_directories="},
		env:    postgresEnv(),
		log:    filepath.Join(p.folder.dir, "postgres.log"),
		user:   postgresUser(),
		signal: "QUIT",
		hold:   p.folder.hold,
	}
	started, err := server.start()
	if err != nil {
		return err
	}
	p.process = started
	if err := started.await(ctx, p.probe("SELECT true")); err != nil {
		return errors.Join(err, started.stop("QUIT"))
	}
	return nil
}

// probe returns a check that passes once the query yields a row.
func (p *Postgres) probe(query string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, p.URL("postgres")+"&target_session_attrs=any&options=")
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		return conn.QueryRow(ctx, query).Scan(new(bool))
	}
}
