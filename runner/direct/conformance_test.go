package direct_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/runner/direct"
	"github.com/millrace/millrace/runner/runnertest"
	"github.com/millrace/millrace/sdk"
)

func TestConformance(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			runnertest.Run(t, func(*testing.T) sdk.Runner { return direct.New(direct.Seed(seed)) })
		})
	}
}
