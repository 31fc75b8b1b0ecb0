package admin

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/stores/messages"
)

// Shown is one message with all that belongs to it.
type Shown struct {
	// Source is "database" or "archive".
	Source      string          `json:"source"`
	ID          string          `json:"id"`
	Interface   string          `json:"interface"`
	QoS         string          `json:"qos"`
	Queue       string          `json:"queue,omitempty"`
	TransportID string          `json:"transport_id,omitempty"`
	State       string          `json:"state"`
	Action      string          `json:"action"`
	Adapter     string          `json:"adapter"`
	Error       string          `json:"error,omitempty"`
	Attributes  json.RawMessage `json:"attributes,omitempty"`
	AcceptedAt  time.Time       `json:"accepted_at"`
	FinalAt     time.Time       `json:"final_at,omitzero"`
	RetryAt     time.Time       `json:"retry_at,omitzero"`
	// Payload is that of the latest version.
	Payload
	Versions []Version    `json:"versions"`
	Audit    []AuditEntry `json:"audit"`
}

// Payload is text if it is UTF-8, and binary otherwise.
type Payload struct {
	Text   *string `json:"payload,omitempty"`
	Binary []byte  `json:"payload_base64,omitempty"`
}

func payloadOf(stored []byte) Payload {
	if utf8.Valid(stored) {
		return Payload{Text: new(string(stored))}
	}
	return Payload{Binary: stored}
}

// Bytes returns the payload as it was stored.
func (p Payload) Bytes() []byte {
	if p.Text != nil {
		return []byte(*p.Text)
	}
	return p.Binary
}

// Version is a payload that a step saved.
type Version struct {
	Step    string    `json:"step"`
	SavedAt time.Time `json:"saved_at"`
	Payload
}

// AuditEntry is a line of a message's audit trail.
type AuditEntry struct {
	WrittenAt time.Time `json:"written_at"`
	Entry     string    `json:"entry"`
}

// row has each column as PostgreSQL's text, which the database and the archive both give.
type row map[string]string

// unit has a message's rows by table.
type unit map[string][]row

// ShowStored reads a message from the database. If it is not there, the error is messages.ErrNotFound.
func ShowStored(ctx context.Context, pool *pgxpool.Pool, id string) (Shown, error) {
	found := unit{}
	err := postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
		for table, key := range map[string]string{"message": "key", "version": "message_key", "audit": "message_key"} {
			rows, _ := tx.Query(ctx, fmt.Sprintf(`SELECT * FROM ebb_messages.%s WHERE %s = (SELECT ebb_messages.key_of($1))`, table, key),
				pgx.QueryResultFormats{pgx.TextFormatCode}, id)
			if found[table], err = pgx.CollectRows(rows, textRow); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return Shown{}, err
	}
	if len(found["message"]) == 0 {
		return Shown{}, messages.ErrNotFound
	}
	return found.shown("database")
}

func textRow(source pgx.CollectableRow) (row, error) {
	r := row{}
	for i, field := range source.FieldDescriptions() {
		r[field.Name] = string(source.RawValues()[i])
	}
	return r, nil
}

func (u unit) shown(source string) (Shown, error) {
	m := u["message"][0]
	shown := Shown{
		Source: source, ID: m["id"], Interface: m["interface"], QoS: m["qos"], Queue: m["queue"], TransportID: m["transport_id"],
		State: m["state"], Action: m["action"], Adapter: m["adapter"], Error: m["error"], Attributes: []byte(m["attributes"]),
		AcceptedAt: m.time("accepted_at"), FinalAt: m.time("final_at"), RetryAt: m.time("retry_at"), Audit: []AuditEntry{},
	}
	for _, version := range u.inOrder("version") {
		payload, err := hex.DecodeString(strings.TrimPrefix(version["payload"], `\x`))
		if err != nil {
			return shown, fmt.Errorf("read a payload from the %s: %w", source, err)
		}
		shown.Payload = payloadOf(payload)
		shown.Versions = append(shown.Versions, Version{Step: version["step"], SavedAt: version.time("saved_at"), Payload: shown.Payload})
	}
	for _, entry := range u.inOrder("audit") {
		shown.Audit = append(shown.Audit, AuditEntry{WrittenAt: entry.time("written_at"), Entry: entry["entry"]})
	}
	return shown, nil
}

func (u unit) inOrder(table string) []row {
	return slices.SortedFunc(slices.Values(u[table]), func(a, b row) int { return a.number() - b.number() })
}

func (r row) number() int {
	number, _ := strconv.Atoi(r["number"]) // an integer column
	return number
}

// time is zero for NULL.
func (r row) time(column string) time.Time {
	t, _ := time.Parse("2006-01-02 15:04:05.999999-07", r[column])
	return t.UTC()
}
