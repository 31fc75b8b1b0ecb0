package stage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

// knownDocuments also finds a document that an earlier release recorded by its number alone, unless
// that is all zeros, or this one was created after that was loaded. The extra day allows for time zones.
const knownDocuments = `
	SELECT port, partner, given.client, given.docnum
	FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[]) AS given (port, partner, client, docnum, created),
	LATERAL (
		SELECT FROM ebb_stage.document d
		WHERE d.pool = $1 AND d.docnum = ANY (ARRAY[given.docnum, left(given.docnum, -33)])
			AND (d.client, d.sender_partner, d.sender_port) = (given.client, partner, port) AND d.loaded_at >= $7
			AND (d.docnum = given.docnum OR ltrim(d.docnum, '0') <> '' AND created <= to_char(d.loaded_at + '1 day', 'YYYYMMDD'))
		LIMIT 1) known`

const recordDocuments = `
	INSERT INTO ebb_stage.document (pool, sender_port, sender_partner, client, docnum, rank, first_item, last_item, loaded_at)
	SELECT $1, port, partner, client, docnum, nullif(rank, ''), first_item, last_item, greatest(now(), $9)
	FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[], $8::bigint[])
		AS given (port, partner, client, docnum, rank, first_item, last_item)
	ON CONFLICT (pool, docnum, client, sender_partner, sender_port) DO UPDATE
	SET (rank, first_item, last_item, loaded_at) = (excluded.rank, excluded.first_item, excluded.last_item, excluded.loaded_at)`

// planAnew keeps a plan that was made for small tables from serving a load that has made them large.
const planAnew = pgx.QueryExecModeExec

// documentList has some documents as the columns of a statement.
type documentList struct {
	ports, partners, clients, numbers, created, ranks []string
	firstItems, lastItems                             []int64
}

// identity includes the content, since a sender may use a number again.
func (e *excerpt) identity() idoc.Identity {
	id := e.document.Identity
	id.Number += "/" + e.digest
	return id
}

func (l *documentList) add(e *excerpt) {
	id := e.identity()
	l.ports, l.partners = append(l.ports, id.SenderPort), append(l.partners, id.SenderPartner)
	l.clients, l.numbers = append(l.clients, id.Client), append(l.numbers, id.Number)
	l.created, l.ranks = append(l.created, e.document.Created), append(l.ranks, e.document.Rank())
}

// known returns the batch's documents that the pool has had. The lock on the pool keeps the answer true.
func (w *writer) known(ctx context.Context, tx pgx.Tx, batch []excerpt) (map[idoc.Identity]bool, error) {
	var l documentList
	for i := range batch {
		if batch[i].claims {
			l.add(&batch[i])
		}
	}
	rows, _ := tx.Query(ctx, knownDocuments, planAnew, w.pool, l.ports, l.partners, l.clients, l.numbers, l.created, w.forgetBefore)
	known := map[idoc.Identity]bool{}
	var id idoc.Identity
	_, err := pgx.ForEachRow(rows, []any{&id.SenderPort, &id.SenderPartner, &id.Client, &id.Number}, func() error {
		known[id] = true
		return nil
	})
	return known, err
}

// accept notes a new document and the numbers of its raw items, for record.
func (w *writer) accept(e *excerpt, firstItem, lastItem int64) {
	l := &w.accepted
	l.add(e)
	l.firstItems, l.lastItems = append(l.firstItems, firstItem), append(l.lastItems, lastItem)
	sender, rank := e.document.Sender(), l.ranks[len(l.ranks)-1]
	if lowest, met := w.lowestRanks[sender]; rank != "" && (!met || rank < lowest) {
		w.lowestRanks[sender] = rank
	}
}

func (w *writer) record(ctx context.Context, tx pgx.Tx) error {
	l := w.accepted
	w.accepted = documentList{}
	_, err := tx.Exec(ctx, recordDocuments, w.pool, l.ports, l.partners, l.clients, l.numbers, l.ranks, l.firstItems, l.lastItems, w.forgetBefore)
	return err
}
