package partitioning

import (
	"fmt"
	"strings"
)

// ResultType says how a task's output, its result partition, reaches its
// consumers. The zero value leaves the choice to the runner.
type ResultType uint8

const (
	// Blocking is complete before it is read, can be read many times and
	// concurrently, and is released after its last reader.
	Blocking ResultType = iota + 1
	// BlockingPersistent is Blocking, but outlives the run until it is dropped.
	BlockingPersistent
	// Pipelined is read once, by one consumer, while it is written. It has no
	// cap of its own on the data in flight.
	Pipelined
	// PipelinedBounded is Pipelined with a fixed pool of buffers.
	PipelinedBounded
	// PipelinedApproximate is PipelinedBounded, but a failed consumer
	// reconnects without restarting its producer. The rows that it had taken
	// are lost, and counted. No runner chooses it unasked.
	PipelinedApproximate
)

var resultTypeNames = [...]string{
	"AUTO", "BLOCKING", "BLOCKING_PERSISTENT", "PIPELINED", "PIPELINED_BOUNDED", "PIPELINED_APPROXIMATE",
}

// ResultTypes lists the five types.
func ResultTypes() []ResultType {
	return []ResultType{Blocking, BlockingPersistent, Pipelined, PipelinedBounded, PipelinedApproximate}
}

// ParseResultType reads a name such as PIPELINED_BOUNDED, in any case and with
// hyphens or underscores. AUTO gives the zero value.
func ParseResultType(name string) (ResultType, error) {
	want := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(name), "-", "_"))
	for i, known := range resultTypeNames {
		if known == want {
			return ResultType(i), nil
		}
	}
	return 0, fmt.Errorf("unknown result partition type %q: want one of %s", name, strings.Join(resultTypeNames[:], ", "))
}

// IsPipelined reports whether the result is read while it is written.
func (t ResultType) IsPipelined() bool { return t == Pipelined || t.IsBounded() }

// HasBackPressure reports whether a slow consumer can hold its producer back.
func (t ResultType) HasBackPressure() bool { return t.IsPipelined() }

// IsBounded reports whether a fixed pool of buffers caps the data in flight.
func (t ResultType) IsBounded() bool { return t == PipelinedBounded || t == PipelinedApproximate }

// IsPersistent reports whether the result outlives the run.
func (t ResultType) IsPersistent() bool { return t == BlockingPersistent }

// IsReconnectable reports whether a consumer can start again without its producer.
func (t ResultType) IsReconnectable() bool {
	return t == Blocking || t == BlockingPersistent || t == PipelinedApproximate
}

func (t ResultType) String() string {
	if int(t) < len(resultTypeNames) {
		return resultTypeNames[t]
	}
	return fmt.Sprintf("ResultType(%d)", uint8(t))
}

// MarshalText gives the type's name.
func (t ResultType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is [ParseResultType].
func (t *ResultType) UnmarshalText(text []byte) (err error) {
	*t, err = ParseResultType(string(text))
	return err
}
