package stage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

// Raw items merge in the order of their numbers, and some may be composed already. So a document that comes late
// gets its place by repetition: the recent raw items of its keys are added once more, in the right order.

const (
	ofSender = ` (pool, client, sender_partner, sender_port) = (@pool, @client, @partner, @port) `

	// withSent has the sender's documents from the file's lowest rank on. Mostly they are just the file's own.
	withSent = `
	WITH sent AS MATERIALIZED (
		SELECT docnum, rank, first_item, last_item, loaded_at,
			first_item > @before AND rank < max(rank) OVER (ORDER BY first_item) AS late,
			first_item > @before AND row_number() OVER (PARTITION BY rank ORDER BY first_item) > 1 AS reused
		FROM ebb_stage.document WHERE` + ofSender + `AND rank >= @lowest),
	late_item AS (
		SELECT docnum, type, key FROM sent, LATERAL (
			SELECT type, key FROM ebb_stage.raw_item WHERE pool = @pool AND number BETWEEN first_item AND last_item OFFSET 0) raw
		WHERE late)`

	findDisorder = withSent + `SELECT coalesce(bool_or(late), false), coalesce(bool_or(reused), false) FROM sent`

	// unrank makes a load with Again later than all that came before it.
	unrank = `
	WITH lowered AS (UPDATE ebb_stage.forgotten SET rank = @lowest WHERE` + ofSender + `AND rank > @lowest)
	UPDATE ebb_stage.document SET rank = NULL WHERE` + ofSender + `AND rank >= @lowest AND loaded_at < @again`

	// countAnew puts the documents that came before a reused number at the start of its day, in their own order.
	// A rank begins with the day's eight digits, and a hyphen sorts before any digit.
	countAnew = withSent + `,
	reuse AS (SELECT left(rank, 8) AS day, min(first_item) AS item FROM sent WHERE reused GROUP BY 1),
	lowered AS (UPDATE ebb_stage.forgotten ` + toStartOfDay + `)
	UPDATE ebb_stage.document ` + toStartOfDay + ` AND first_item < item`
	toStartOfDay = `SET rank = day || '-' || lpad(item::text, 19, '0') || substr(rank, 9)
		FROM reuse WHERE` + ofSender + `AND rank >= day || '0' AND rank < day || ':'`

	// repeatInOrder moves each of the sender's items ahead of the first that outranks it. Other senders' keep their order.
	repeatInOrder = withSent + `,
	recent AS (
		SELECT DISTINCT ON (original) coalesce(copy_of, number) AS original, * FROM ebb_stage.raw_item
		WHERE pool = @pool AND number >= (SELECT min(first_item) FROM sent) AND (type, key) IN (SELECT type, key FROM late_item)
		ORDER BY original, number DESC),
	placed AS (
		SELECT recent.*, rank, rank < max(rank) OVER (PARTITION BY type, key ORDER BY number) AS overtaken,
			CASE WHEN rank IS NULL THEN number ELSE min(number) OVER (PARTITION BY type, key ORDER BY rank DESC NULLS LAST) END AS place
		FROM recent LEFT JOIN (SELECT rank, generate_series(first_item, last_item) AS original FROM sent) ranked USING (original))
	INSERT INTO ebb_stage.raw_item (pool, number, docnum, segment, type, key, attributes, effect, copy_of)
	SELECT pool, @loaded + row_number() OVER (ORDER BY place, rank, number), docnum, segment, type, key, attributes, effect, original
	FROM (SELECT *, bool_or(overtaken) OVER (PARTITION BY type, key) AS disordered FROM placed) judged WHERE disordered`

	// findTooLate finds a late document with an item that a later one may have changed, whose raw items are cleaned up.
	findTooLate = withSent + `
	SELECT left(docnum, -33) FROM late_item l, LATERAL (
		SELECT composed_at FROM ebb_stage.item i
		WHERE i.pool || ' ' || i.type || ' ' || i.key = @pool || ' ' || l.type || ' ' || l.key AND i.superseded_at IS NULL LIMIT 1) present
	WHERE composed_at >= (
		SELECT min(loaded_at) FROM sent
		WHERE rank > (SELECT min(rank) FROM sent WHERE late) AND last_item - first_item >=
			(SELECT count(*) FROM ebb_stage.raw_item WHERE pool = @pool AND number BETWEEN first_item AND last_item))
	LIMIT 1`

	// findForgotten finds a document that one which is cleaned up outranks, with an item that the pool had before the file.
	findForgotten = `
	SELECT left(d.docnum, -33) FROM ebb_stage.document d, LATERAL (
		SELECT type, key FROM ebb_stage.raw_item WHERE pool = @pool AND number BETWEEN first_item AND last_item OFFSET 0) l
	WHERE` + ofSender + `AND rank >= @lowest AND rank < (SELECT rank FROM ebb_stage.forgotten WHERE` + ofSender + `) AND first_item > @before
		AND ((SELECT true FROM ebb_stage.item i
				WHERE i.pool || ' ' || i.type || ' ' || i.key = @pool || ' ' || l.type || ' ' || l.key AND i.superseded_at IS NULL LIMIT 1)
			OR (l.type, l.key) IN (
				SELECT type, key FROM ebb_stage.raw_item WHERE pool = @pool AND number <= @before
					AND number > coalesce((SELECT composed FROM ebb_stage.composition WHERE pool = @pool), 0)))
	LIMIT 1`
)

// restoreOrder makes the file's items merge as if each sender's documents had come in order.
func (w *writer) restoreOrder(ctx context.Context, tx pgx.Tx) error {
	for _, sender := range slices.SortedFunc(maps.Keys(w.lowestRanks), idoc.Identity.Compare) {
		args := pgx.NamedArgs{
			"pool": w.pool, "client": sender.Client, "partner": sender.SenderPartner, "port": sender.SenderPort,
			"lowest": w.lowestRanks[sender], "before": w.before, "loaded": w.loaded,
		}
		late, err := w.findLate(ctx, tx, args)
		if err == nil && late {
			err = w.placeLate(ctx, tx, args)
		}
		if err == nil {
			err = w.refuseAny(ctx, tx, findForgotten, args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findLate first moves aside the documents that no longer compare with the file's: those
// before a load with Again, and those before the sender began to use its numbers a second time.
func (w *writer) findLate(ctx context.Context, tx pgx.Tx, args pgx.NamedArgs) (late bool, err error) {
	if !w.forgetBefore.IsZero() {
		args["again"] = w.forgetBefore
		if _, err := tx.Exec(ctx, unrank, planAnew, args); err != nil {
			return false, err
		}
	}
	var reused bool
	if err := tx.QueryRow(ctx, findDisorder, planAnew, args).Scan(&late, &reused); err != nil || !reused {
		return late, err
	}
	_, err = tx.Exec(ctx, countAnew, planAnew, args)
	return late, err
}

func (w *writer) placeLate(ctx context.Context, tx pgx.Tx, args pgx.NamedArgs) error {
	repeated, err := tx.Exec(ctx, repeatInOrder, planAnew, args)
	if err != nil {
		return err
	}
	w.loaded += repeated.RowsAffected()
	if repeated.RowsAffected() > 0 {
		w.report.MisorderedFiles = []string{w.file}
	}
	// This comes second, so that it sees a cleanup which ran meanwhile.
	return w.refuseAny(ctx, tx, findTooLate, args)
}

// refuseAny refuses the file if the query finds a document that can no longer be put in its place.
func (w *writer) refuseAny(ctx context.Context, tx pgx.Tx, query string, args pgx.NamedArgs) error {
	rows, _ := tx.Query(ctx, query, planAnew, args)
	numbers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(numbers) == 0 {
		return err
	}
	return &idoc.Error{File: w.file, Line: 1, Message: fmt.Sprintf("document %s comes after later ones that are cleaned up, "+
		"and could replace newer data: leave it out, or load it and the later ones with --again", numbers[0])}
}
