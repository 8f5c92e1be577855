package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnrich(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("sales.csv", []byte("product,quantity\na,1\nb,2\na,3\nz,4\n"), 0o600))
	require.NoError(t, os.WriteFile("products.csv", []byte("product,name,category\na,Anvil,tools\nb,Bell,music\n"), 0o600))
	for _, name := range []string{"adaptive", "direct"} {
		require.NoError(t, flag.CommandLine.Parse([]string{"-input", "sales.csv", "-lookup", "products.csv", "-output", name, "-runner", name}))
		require.NoError(t, run(t.Context()))
		shards, _ := filepath.Glob(filepath.Join(name, "part-*"))
		var rows []string
		for _, shard := range shards {
			data, err := os.ReadFile(shard)
			require.NoError(t, err)
			rows = append(rows, strings.Fields(string(data))[1:]...)
		}
		assert.ElementsMatch(t, []string{"a,Anvil,tools,1", "b,Bell,music,2", "a,Anvil,tools,3"}, rows)
	}
}
