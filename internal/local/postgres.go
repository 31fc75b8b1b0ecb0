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
	// Dir keeps the data from one start to the next. If it is empty, the data
	// goes to a temporary folder that Stop removes.
	Dir string
	// Settings are lines of postgresql.conf, so ALTER SYSTEM overrides them.
	Settings map[string]string
	// Say, which may be nil, hears of slow steps.
	Say func(string)
}

// Postgres is a PostgreSQL server on loopback.
type Postgres struct {
	bin      string
	dir      string
	scratch  *scratch // nil for a folder that lasts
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
	p := &Postgres{bin: bin, settings: maps.Clone(options.Settings)}
	if err := p.start(ctx, options.Dir, p.initialize); err != nil {
		return nil, err
	}
	return p, nil
}

// StartStandby starts a streaming standby of p in a temporary folder, with p's
// settings and password. The caller stops it.
func (p *Postgres) StartStandby(ctx context.Context) (*Postgres, error) {
	standby := &Postgres{bin: p.bin, settings: p.settings, password: p.password}
	err := standby.start(ctx, "", func(ctx context.Context) error {
		if err := makeDataDir(standby.data()); err != nil {
			return err
		}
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

// Stop ends the server and removes its folder, if that is temporary. Calling
// it again does nothing.
func (p *Postgres) Stop() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.process.stop(p.stopSignal())
	if p.scratch != nil {
		err = errors.Join(err, p.scratch.remove())
	}
	return err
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

// stopSignal spares the checkpoint when the data is about to be removed.
func (p *Postgres) stopSignal() string {
	if p.scratch != nil {
		return "QUIT"
	}
	return "INT"
}

func (p *Postgres) data() string { return filepath.Join(p.dir, "data") }

// start brings the server up in dir, once fill has provided the data folder.
func (p *Postgres) start(ctx context.Context, dir string, fill func(context.Context) error) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Stop())
		}
	}()
	if err := p.chooseFolder(ctx, dir); err != nil {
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

// chooseFolder picks a folder that PostgreSQL's user can enter.
func (p *Postgres) chooseFolder(ctx context.Context, dir string) (err error) {
	if dir == "" {
		parent := os.TempDir()
		if !postgresCanEnter(ctx, parent) {
			parent = "/tmp"
		}
		if p.scratch, err = newScratch(parent, "postgres"); err != nil {
			return err
		}
		p.dir = p.scratch.dir
		return os.Chmod(p.dir, 0o711)
	}
	if p.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := makeOpenDir(p.dir); err != nil {
		return err
	}
	if !postgresCanEnter(ctx, p.dir) {
		return errors.Join(ctx.Err(), fmt.Errorf("postgres cannot run as root, and other users cannot enter %s: choose another folder", p.dir))
	}
	return nil
}

// initialize makes the cluster unless an earlier start did. The data folder
// gets its name last, so a half-made one is never taken for whole.
func (p *Postgres) initialize(ctx context.Context) error {
	passwordFile := filepath.Join(p.dir, "password")
	if exists(p.data()) {
		password, err := os.ReadFile(passwordFile)
		if err != nil {
			return fmt.Errorf("%s was not made by ebb, so choose another folder: %w", p.data(), err)
		}
		p.password = string(password)
		return nil
	}
	p.password = rand.Text()
	if err := os.WriteFile(passwordFile, []byte(p.password), 0o600); err != nil {
		return err
	}
	if err := giveToPostgres(passwordFile); err != nil {
		return err
	}
	fresh := p.data() + ".new"
	if err := makeDataDir(fresh); err != nil {
		return err
	}
	args := []string{"--pgdata", fresh, "--username", superuser, "--pwfile", passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"}
	if p.scratch != nil {
		args = append(args, "--no-sync")
	}
	if err := p.run(ctx, "initdb", args...); err != nil {
		return err
	}
	conf, err := os.OpenFile(filepath.Join(fresh, "postgresql.conf"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString("include 'ebb.conf'\n")
	if err := errors.Join(err, conf.Close()); err != nil {
		return err
	}
	return os.Rename(fresh, p.data())
}

func makeDataDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return giveToPostgres(dir)
}

func (p *Postgres) configure() error {
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`)
	var conf strings.Builder
	conf.WriteString("timezone = 'UTC'\n")
	for name, value := range p.settings {
		fmt.Fprintf(&conf, "%s = '%s'\n", name, quote.Replace(value))
	}
	path := filepath.Join(p.data(), "ebb.conf")
	if err := os.WriteFile(path, []byte(conf.String()), 0o600); err != nil {
		return err
	}
	return giveToPostgres(path)
}

func (p *Postgres) run(ctx context.Context, program string, args ...string) error {
	cmd := postgresCommand(ctx, filepath.Join(p.bin, program), args...)
	cmd.Env = append(cmd.Env, "PGPASSWORD="+p.password)
	if p.scratch != nil {
		cmd.ExtraFiles = []*os.File{p.scratch.hold}
	}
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
		log:    filepath.Join(p.dir, "postgres.log"),
		user:   postgresUser(),
		signal: p.stopSignal(),
	}
	if p.scratch != nil {
		server.hold = p.scratch.hold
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
