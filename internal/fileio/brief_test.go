package fileio

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBrief(t *testing.T) {
	for pattern, want := range map[string]string{
		"/data/2026/orders.parquet": "orders.parquet", "out/": "out", "*.csv": "*.csv", "/data/exports/**/*.csv": "exports/**/*.csv",
		"s3://bucket/a?.csv": "bucket/a?.csv", "https://me:secret@host/a.csv?token=se/cret": "a.csv", "https://me:secret@host?secret": "host",
	} {
		assert.Equal(t, want, Brief(pattern))
	}
}
