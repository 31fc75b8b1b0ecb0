package archived_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ebb/ebb/archived"
)

// An application shows a customer their old orders.
func Example() {
	policyFile, cleanUp := archiveSampleOrders()
	defer cleanUp()

	ctx := context.Background()
	archive, err := archived.Open(ctx, archived.Options{
		DatabaseURL: os.Getenv("EBB_DATABASE_URL"), PolicyFile: policyFile, Key: os.Getenv("EBB_KEY"),
	})
	if err != nil {
		log.Panic(err)
	}
	defer archive.Close()

	found, err := archive.Search(ctx, archived.Query{Rule: "orders", Match: map[string][]string{"customer": {"42"}}, Limit: 20})
	if err != nil {
		log.Panic(err)
	}
	for _, order := range found.Units {
		id, _ := order.Root().Get("id")
		fmt.Println("order", id, "of", order.Age().Format("2 January 2006"))
		for _, item := range order.Children() {
			product, _ := item.Get("product")
			fmt.Println("-", product)
		}
	}
	// Output:
	// order 1 of 1 March 2020
	// - kettle
	// - teapot
	// order 3 of 1 May 2020
	// - lamp
}
