package ledger

import (
	"context"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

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

// addressOf adds this machine's name to a local address, which means another server on each machine.
// A pod's name is left out, since it changes while the proxy beside it leads to the same database.
func addressOf(pool *pgxpool.Pool) string {
	address, host := postgres.Address(pool), pool.Config().ConnConfig.Host
	local := strings.HasPrefix(host, "/") || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	if machine, err := os.Hostname(); local && err == nil && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return address + " on " + machine
	}
	return address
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
