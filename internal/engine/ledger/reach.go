package ledger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/net/publicsuffix"

	"github.com/ebb/ebb/internal/postgres"
)

// maxAddresses bounds what tunnels with a new port each time leave behind.
const maxAddresses = 32

// Reach says how a database has been reached. Nothing else tells it from a copy of its server's files.
type Reach struct {
	// Server is when the server started. So a pooler, or another spelling of its name, shows the same.
	Server string `json:"server"`
	// Addresses have the latest last.
	Addresses []string `json:"addresses"`
}

// Admits reports whether a connection leads to the same running server, or comes by a known address, as after a failover.
func (r Reach) Admits(now Reach) bool {
	return len(r.Addresses) == 0 || r.Server == now.Server || slices.Contains(r.Addresses, now.Latest())
}

// With adds a connection.
func (r Reach) With(now Reach) Reach {
	others := slices.DeleteFunc(slices.Clone(r.Addresses), func(address string) bool { return address == now.Latest() })
	return Reach{now.Server, append(others[max(0, len(others)+1-maxAddresses):], now.Latest())}
}

// Latest is the address that was used last.
func (r Reach) Latest() string { return r.Addresses[len(r.Addresses)-1] }

// serverSQL is a Reach's Server.
const serverSQL = `extract(epoch FROM pg_postmaster_start_time())::text`

// serviceAccount is where Kubernetes tells a pod its namespace and its cluster's certificate.
const serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount"

func addressOf(pool *pgxpool.Pool) string {
	return postgres.Address(pool) + vantage(pool.Config().ConnConfig.Host, os.DirFS(serviceAccount))
}

// vantage says from where a host is reached. A name such as localhost, db or 10.0.0.5 leads to the original in one place, and to its clone in another.
// A pod goes by its namespace, since its own name changes.
func vantage(host string, account fs.FS) string {
	namespace, _ := fs.ReadFile(account, "namespace") // there is none outside Kubernetes
	if cluster, err := fs.ReadFile(account, "ca.crt"); err == nil {
		return fmt.Sprintf(" in namespace %s of cluster %.4x", namespace, sha256.Sum256(cluster))
	}
	if isPublic(host) {
		return ""
	}
	machine, _ := os.Hostname() // with none, the address stands alone
	return " on " + machine
}

func isPublic(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	_, isRegistered := publicsuffix.PublicSuffix(strings.TrimPrefix(path.Ext(strings.ToLower(host)), "."))
	return isRegistered && !strings.HasPrefix(host, "/")
}

// incarnation changes wherever a ledger can have lost commits: in a dump, a restored backup, a failover or a snapshot.
// A snapshot that is restored in place looks like a restart, so a restart changes it too.
type incarnation struct {
	Database string `json:"database"`
	// History has the OID of a table of the ledger, and the server's timeline.
	History string `json:"history"`
	Server  string `json:"server"`
}

func (l *Ledger) incarnations(ctx context.Context) (confirmed, now incarnation, err error) {
	if now.Database, err = LastingIdentity(ctx, l.pool); err != nil {
		return confirmed, now, err
	}
	// Aurora has no WAL files.
	err = l.pool.QueryRow(ctx, `
		SELECT coalesce(holds_confirmed, '{}'), `+serverSQL+`, concat_ws('/', 'ebb.hold'::regclass::oid,
			CASE WHEN to_regproc('aurora_version') IS NULL AND NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END)
		FROM ebb.ledger`).Scan(&confirmed, &now.Server, &now.History)
	return confirmed, now, err
}

// MayLackHolds reports whether the ledger may have been lost or copied since its holds last agreed with the archive's.
func (l *Ledger) MayLackHolds(ctx context.Context) (bool, error) {
	confirmed, now, err := l.incarnations(ctx)
	return confirmed != now, err
}

// ConfirmHolds records that the ledger has each hold that the archive has.
func (l *Ledger) ConfirmHolds(ctx context.Context) error {
	_, now, err := l.incarnations(ctx)
	if err == nil {
		_, err = l.exec(ctx, `UPDATE ebb.ledger SET holds_confirmed = $1`, now)
	}
	return err
}
