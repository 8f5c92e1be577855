package approx

import (
	"errors"
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch/encoding"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

// QuantilesAcc is the accumulator of [QuantilesFn].
type QuantilesAcc struct {
	// A DDSketch keeps its stores behind interfaces, where a runner could not measure
	// them, and refuses infinities. So they are held here, nil while empty.
	negative, positive *store.BufferedPaginatedStore
	// The number of all values, and of those that are in no store.
	count, minusInf, zeros, plusInf uint64
	least, greatest                 float64
}

func orNew(s **store.BufferedPaginatedStore) *store.BufferedPaginatedStore {
	if *s == nil {
		*s = store.NewBufferedPaginatedStore()
	}
	return *s
}

func (a *QuantilesAcc) add(buckets *mapping.LogarithmicMapping, v float64) {
	if a.count++; a.count == 1 {
		a.least, a.greatest = v, v
	}
	a.least, a.greatest = min(a.least, v), max(a.greatest, v)
	switch size := math.Abs(v); {
	case math.IsInf(v, -1):
		a.minusInf++
	case math.IsInf(v, 1):
		a.plusInf++
	case math.IsNaN(v) || size <= buckets.MinIndexableValue():
		a.zeros++
	case v < 0:
		orNew(&a.negative).Add(buckets.Index(min(size, buckets.MaxIndexableValue())))
	default:
		orNew(&a.positive).Add(buckets.Index(min(size, buckets.MaxIndexableValue())))
	}
}

func mergeQuantiles(a, b QuantilesAcc) QuantilesAcc {
	if a.count == 0 {
		return b
	}
	if b.count == 0 {
		return a
	}
	if b.negative != nil {
		orNew(&a.negative).MergeWith(b.negative)
	}
	if b.positive != nil {
		orNew(&a.positive).MergeWith(b.positive)
	}
	a.count, a.minusInf, a.zeros, a.plusInf = a.count+b.count, a.minusInf+b.minusInf, a.zeros+b.zeros, a.plusInf+b.plusInf
	a.least, a.greatest = min(a.least, b.least), max(a.greatest, b.greatest)
	return a
}

func (a *QuantilesAcc) quantile(buckets *mapping.LogarithmicMapping, q float64) float64 {
	if a.count == 0 || math.IsNaN(a.least) {
		return math.NaN()
	}
	belowZero := a.minusInf
	if a.negative != nil {
		belowZero += uint64(a.negative.TotalCount())
	}
	var estimate float64
	switch rank := uint64(q * float64(a.count-1)); {
	case rank == 0 || rank < a.minusInf:
		return a.least
	case rank == a.count-1 || rank >= a.count-a.plusInf:
		return a.greatest
	case rank < belowZero:
		estimate = -buckets.Value(a.negative.KeyAtRank(float64(belowZero - 1 - rank)))
	case rank >= belowZero+a.zeros:
		estimate = buckets.Value(a.positive.KeyAtRank(float64(rank - belowZero - a.zeros)))
	}
	return min(max(estimate, a.least), a.greatest)
}

// quantilesVersion starts the encoding, which checkpoints may hold. Four varint
// counts and two floats follow, and then the stores in DDSketch's own format.
const quantilesVersion = 1

func (a *QuantilesAcc) counts() [4]*uint64 {
	return [4]*uint64{&a.count, &a.minusInf, &a.zeros, &a.plusInf}
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (a *QuantilesAcc) MarshalBinary() ([]byte, error) {
	data := append(make([]byte, 0, 48), quantilesVersion)
	for _, n := range a.counts() {
		encoding.EncodeUvarint64(&data, *n)
	}
	encoding.EncodeFloat64LE(&data, a.least)
	encoding.EncodeFloat64LE(&data, a.greatest)
	if a.negative != nil {
		a.negative.Encode(&data, encoding.FlagTypeNegativeStore)
	}
	if a.positive != nil {
		a.positive.Encode(&data, encoding.FlagTypePositiveStore)
	}
	return data, nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (a *QuantilesAcc) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != quantilesVersion {
		return fmt.Errorf("the data is not a quantile sketch of version %d", quantilesVersion)
	}
	*a = QuantilesAcc{}
	if err := a.decode(data[1:]); err != nil {
		return fmt.Errorf("a corrupt quantile sketch: %w", err)
	}
	return nil
}

func (a *QuantilesAcc) decode(data []byte) (err error) {
	for _, n := range a.counts() {
		if *n, err = encoding.DecodeUvarint64(&data); err != nil {
			return err
		}
	}
	for _, x := range [...]*float64{&a.least, &a.greatest} {
		if *x, err = encoding.DecodeFloat64LE(&data); err != nil {
			return err
		}
	}
	for len(data) > 0 {
		flag, _ := encoding.DecodeFlag(&data) // it fails only on no data
		into := &a.positive
		if flag.Type() == encoding.FlagTypeNegativeStore {
			into = &a.negative
		}
		if err := orNew(into).DecodeAndMergeWith(&data, flag.SubFlag()); err != nil {
			return err
		}
	}
	total := a.minusInf + a.zeros + a.plusInf
	for _, s := range [...]*store.BufferedPaginatedStore{a.negative, a.positive} {
		if s != nil {
			total += uint64(s.TotalCount())
		}
	}
	if total != a.count {
		return errors.New("its counts do not add up")
	}
	return nil
}
