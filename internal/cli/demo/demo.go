// Package demo holds the sample tables and policies of ebb demo.
package demo

import _ "embed"

// ShopSQL creates and fills a web shop's tables, with ages that count back from now.
//
//go:embed shop.sql
var ShopSQL string

// ShopPolicy uses both actions and both branches on the tables of ShopSQL.
//
//go:embed shop.yaml
var ShopPolicy string
