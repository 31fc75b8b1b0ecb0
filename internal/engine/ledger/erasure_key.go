package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// keyLock keeps a change of the key apart from each transaction that stores something new under one: "ebb_keys".
const keyLock int64 = 0x6562625f6b657973

// KeyChange is a change of EBB_KEY, as its receipt has it.
type KeyChange struct {
	// OldKey and NewKey are fingerprints.
	OldKey       string `json:"old_key"`
	NewKey       string `json:"new_key"`
	OldPublicKey string `json:"old_public_key"`
	NewPublicKey string `json:"new_public_key"`
	// OldSignature is the old key's, of the four above. The new key signs the whole receipt.
	OldSignature string `json:"old_signature"`
}

// LatestKey follows the changes from one fingerprint to the last. That is the same one if its key was never replaced.
func (l ErasureBook) LatestKey(ctx context.Context, key string) (string, error) {
	return latestKey(ctx, l.pool, key)
}

func latestKey(ctx context.Context, db postgres.Querier, key string) (latest string, err error) {
	err = db.QueryRow(ctx, `
		WITH RECURSIVE line(key) AS (SELECT $1::text UNION SELECT new_key FROM ebb.key_change JOIN line ON old_key = key)
		SELECT coalesce(min(key), '') FROM line WHERE key NOT IN (SELECT old_key FROM ebb.key_change)`, key).Scan(&latest)
	return latest, err
}

// RefuseReplacedKey returns a *policy.Error if the key with this fingerprint has been replaced.
func (l ErasureBook) RefuseReplacedKey(ctx context.Context, key string) error {
	return refuseReplacedKey(ctx, l.pool, key)
}

func refuseReplacedKey(ctx context.Context, db postgres.Querier, key string) error {
	latest, err := latestKey(ctx, db, key)
	if err != nil || latest == key {
		return err
	}
	return policy.Position{}.Errorf("EBB_KEY has the fingerprint %s, and ebb key rotate has replaced that key by %s: set it to the new key, and restart each worker", key, latest)
}

// writeUnderKey is write for a transaction that stores something encrypted, which a change of the key must not miss.
func (l ErasureBook) writeUnderKey(ctx context.Context, key string, work func(pgx.Tx) error) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if err := lockKey(ctx, tx, key); err != nil {
			return err
		}
		return work(tx)
	})
}

// lockKey keeps a key from being replaced until the transaction ends. A later statement sees any change that it waited for.
func lockKey(ctx context.Context, tx pgx.Tx, key string) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock_shared($1)`, keyLock); err != nil {
		return err
	}
	return refuseReplacedKey(ctx, tx, key)
}

// KeysInUse lists the fingerprints under which the ledger has something encrypted.
func (l ErasureBook) KeysInUse(ctx context.Context) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `SELECT key FROM ebb.erasure UNION SELECT key FROM ebb.request WHERE key <> '' ORDER BY 1`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ErrErasureAtWork means that the key cannot be changed just now.
var ErrErasureAtWork = errors.New("an erasure is being worked on: try again when it has ended, or stop it with ebb cancel")

// Recrypt encrypts anew one value of a record.
type Recrypt func(of ErasureRecord, encrypted []byte) ([]byte, error)

// Under returns a record's IDs and keys, encrypted anew for the key with this fingerprint.
func (r ErasureRecord) Under(key string, recrypt Recrypt) (_ ErasureRecord, err error) {
	changed := r
	changed.Key, changed.ParentKeys = key, make([][]byte, len(r.ParentKeys))
	changed.IDs, err = recrypt(r, r.IDs)
	for i := 0; err == nil && i < len(r.ParentKeys); i++ {
		changed.ParentKeys[i], err = recrypt(r, r.ParentKeys[i])
	}
	return changed, err
}

// ChangeKey encrypts anew all that the ledger has under the old key, and refuses that key from then on. It is one transaction.
func (l ErasureBook) ChangeKey(ctx context.Context, change KeyChange, recrypt Recrypt) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1), pg_advisory_xact_lock($2)`, keyLock, erasureLock); err != nil {
			return err
		}
		var atWork bool
		var latest string
		err := tx.QueryRow(ctx, `SELECT EXISTS (`+erasureAtWork+`)`).Scan(&atWork)
		if err == nil {
			latest, err = latestKey(ctx, tx, change.OldKey)
		}
		switch {
		case err != nil:
			return err
		case atWork:
			return ErrErasureAtWork
		case latest != change.OldKey && latest != change.NewKey:
			return policy.Position{}.Errorf("the old key has already been replaced by the one with the fingerprint %s: give that as the new key to carry on, or as EBB_KEY to change it again", latest)
		}
		if err := recryptErasures(ctx, tx, change, recrypt); err != nil {
			return err
		}
		if err := recryptRequests(ctx, tx, change, recrypt); err != nil {
			return err
		}
		// An attempt whose lease has run out may still wake.
		if err := fenceJobs(ctx, tx, `kind = $1`, ErasureKind.Name); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO ebb.key_change VALUES ($1, $2) ON CONFLICT (old_key) DO UPDATE SET finished = false`, change.OldKey, change.NewKey)
		return err
	})
}

func recryptErasures(ctx context.Context, tx pgx.Tx, change KeyChange, recrypt Recrypt) error {
	rows, _ := tx.Query(ctx, `SELECT id FROM ebb.erasure WHERE key = $1 ORDER BY id FOR NO KEY UPDATE`, change.OldKey)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return err
	}
	for _, id := range ids {
		e, err := oneErasure(tx.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure WHERE id = $1`, id))
		if err != nil {
			return err
		}
		changed, err := e.Under(change.NewKey, recrypt)
		if err == nil && e.Notes != nil {
			e.Notes, err = recrypt(e.ErasureRecord, e.Notes)
		}
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE ebb.erasure SET key = $2, ids = $3, parent_keys = $4, notes = $5 WHERE id = $1`, id, changed.Key, changed.IDs, changed.ParentKeys, e.Notes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func recryptRequests(ctx context.Context, tx pgx.Tx, change KeyChange, recrypt Recrypt) error {
	rows, _ := tx.Query(ctx, `SELECT `+requestColumns+` FROM ebb.request WHERE key = $1 ORDER BY token FOR UPDATE`, change.OldKey)
	requests, err := pgx.CollectRows(rows, scanRequest)
	for i := 0; err == nil && i < len(requests); i++ {
		var changed ErasureRecord
		if changed, err = requests[i].Record().Under(change.NewKey, recrypt); err == nil {
			_, err = tx.Exec(ctx, `UPDATE ebb.request SET key = $2, ids = $3, marks = $4, revision = revision + 1 WHERE token = $1`, changed.Token, changed.Key, changed.IDs, changed.ParentKeys)
		}
	}
	return err
}

// FinishKeyChange records that a change has reached the archive. A ledger from before the change learns of it this way too.
func (l ErasureBook) FinishKeyChange(ctx context.Context, change KeyChange) error {
	_, err := l.exec(ctx, `INSERT INTO ebb.key_change VALUES ($1, $2, true) ON CONFLICT (old_key) DO UPDATE SET finished = true`, change.OldKey, change.NewKey)
	return err
}

// UnfinishedKeyChanges lists the fingerprints of the replaced keys under which something may still be encrypted.
func (l ErasureBook) UnfinishedKeyChanges(ctx context.Context) ([]string, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT old_key FROM ebb.key_change WHERE NOT finished OR old_key IN (SELECT key FROM ebb.erasure UNION ALL SELECT key FROM ebb.request) ORDER BY 1`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
