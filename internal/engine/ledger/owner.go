package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Owner identifies a ledger in one database, and how far it has come, to the archives that it owns.
type Owner struct {
	Ledger     string `json:"ledger"`
	Generation int64  `json:"generation"`
	// Database is the LastingIdentity. A released marker has none.
	Database string `json:"database,omitempty"`
	// Reach is missing from a released marker too.
	Reach Reach `json:"reach,omitzero"`
	// FormerIDs are those that the ledger gave up in take-overs, and that its backups still have.
	FormerIDs []string `json:"former_ids,omitempty"`
}

// Standing is all that decides whether a ledger may change an archive.
type Standing struct {
	Owner
	// Home is the database that the ledger belongs in. In a copy it differs from Database.
	Home string
	// TakingOver lists the archives whose take-over has begun and not ended.
	TakingOver []string
	Standby    bool
}

// Standing reads the ledger's identity.
func (l *Ledger) Standing(ctx context.Context) (s Standing, err error) {
	s.Reach.Addresses = []string{addressOf(l.pool)}
	err = l.pool.QueryRow(ctx, `SELECT id::text, generation, home, former_ids::text[], taking_over, pg_is_in_recovery(), `+serverSQL+` FROM ebb.ledger`).
		Scan(&s.Ledger, &s.Generation, &s.Home, &s.FormerIDs, &s.TakingOver, &s.Standby, &s.Reach.Server)
	if err == nil {
		s.Database, err = LastingIdentity(ctx, l.pool)
	}
	return s, err
}

// NextGeneration moves the ledger ahead of every copy that was made of it.
func (l *Ledger) NextGeneration(ctx context.Context) (owner Owner, err error) {
	owner.Reach.Addresses = []string{addressOf(l.pool)}
	err = l.write(ctx, func(tx pgx.Tx) (err error) {
		if owner.Database, err = LastingIdentity(ctx, tx); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `UPDATE ebb.ledger SET generation = generation + 1 RETURNING id::text, generation, former_ids::text[], `+serverSQL).
			Scan(&owner.Ledger, &owner.Generation, &owner.FormerIDs, &owner.Reach.Server)
	})
	return owner, err
}

// BeginTakeOver records that the ledger has to catch up with an archive, and makes this database its
// home. With renew, it becomes a stranger to the ledger that it was copied from.
func (l *Ledger) BeginTakeOver(ctx context.Context, archive string, renew bool) error {
	here, err := LastingIdentity(ctx, l.pool)
	if err != nil {
		return err
	}
	_, err = l.exec(ctx, `
		UPDATE ebb.ledger SET home = $1, taking_over = array_remove(taking_over, $2::text) || $2::text,
			former_ids = CASE WHEN $3 THEN former_ids || id ELSE former_ids END,
			id = CASE WHEN $3 THEN gen_random_uuid() ELSE id END`, here, archive, renew)
	return err
}

// EndTakeOver records that the ledger has caught up with an archive.
func (l *Ledger) EndTakeOver(ctx context.Context, archive string) error {
	_, err := l.exec(ctx, `UPDATE ebb.ledger SET taking_over = array_remove(taking_over, $1::text)`, archive)
	return err
}
