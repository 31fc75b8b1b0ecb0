// Command calls serves payments that are made once, however often a request is repeated.
//
//	export EBB_DATABASE_URL=postgres://...
//	ebb migrate --store calls
//	go run ./examples/calls
//	curl -i -H 'Idempotency-Key: "one"' -d amount=5 localhost:8080/payments    # twice
//	ebb --policy examples/calls/ebb.yaml calls status
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/stores/calls"
)

func main() {
	address := flag.String("listen", "localhost:8080", "the address to serve")
	flag.Parse()
	log.Fatal(serve(context.Background(), *address))
}

func serve(ctx context.Context, address string) error {
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	if err != nil {
		return err
	}
	defer pool.Close()
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS example_payment (id serial PRIMARY KEY, amount bigint)`); err != nil {
			return err
		}
		return calls.Register(ctx, tx, "shop")
	})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("POST /payments", calls.Middleware{Pool: pool, Client: "shop"}.Wrap(http.HandlerFunc(pay)))
	log.Println("serving on", address)
	return (&http.Server{Addr: address, Handler: routes, ReadTimeout: 10 * time.Second}).ListenAndServe()
}

func pay(w http.ResponseWriter, r *http.Request) {
	amount, err := strconv.ParseInt(r.FormValue("amount"), 10, 64)
	if err != nil {
		http.Error(w, "amount must be a whole number", http.StatusBadRequest)
		return
	}
	var id int
	err = calls.Tx(r.Context()).QueryRow(r.Context(), `INSERT INTO example_payment (amount) VALUES ($1) RETURNING id`, amount).Scan(&id)
	if err != nil {
		log.Println(err)
		http.Error(w, "the payment was not made", http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintln(w, "payment", id)
}
