apiVersion: v2
name: ebb
description: Workers that keep PostgreSQL tables small, one set for each database
type: application
version: 0.2.0
