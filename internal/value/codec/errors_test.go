package codec_test

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
	"unique"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/value/codec"
)

func TestRefusedTypes(t *testing.T) {
	type Order struct{ Items []struct{ Hook func() } }
	type Event struct { // its promoted marshaller would drop done
		time.Time
		done chan int
	}
	type Wrapper struct {
		*hooked
		Err error
	}
	for typ, want := range map[reflect.Type]string{
		of[Order]():                           "field Order.Items[].Hook: func() cannot be encoded",
		of[*Order]():                          "field Order.Items[].Hook: func() cannot be encoded",
		reflect.TypeOf(Event{done: nil}):      "field Event.done: chan int cannot be encoded",
		reflect.TypeOf(Wrapper{hooked: nil}):  "field Wrapper.Err: error cannot be encoded",
		of[any]():                             "interface {} cannot be encoded",
		of[error]():                           "error cannot be encoded",
		of[struct{ M map[any]int }]():         "field M[key]: interface {} cannot be encoded",
		of[struct{ P unsafe.Pointer }]():      "field P: unsafe.Pointer cannot be encoded",
		of[struct{ H unique.Handle[int8] }](): "field H: unique.Handle[int8] cannot be encoded",
	} {
		_, err := codec.For(typ)
		require.Error(t, err)
		require.Regexp(t, "^"+regexp.QuoteMeta(want)+": [a-z]+ ", err.Error(), "advice follows")
	}
}

func TestDecodeRefusals(t *testing.T) {
	var v pair
	c, p := mustCodec(t, of[pair]()), unsafe.Pointer(&v)
	require.ErrorContains(t, c.Decode(build(t, "a"), 0, 1, p), "has type utf8")
	require.ErrorContains(t, c.Decode(build(t, struct{ A, C int64 }{}), 0, 1, p), "has type")
	require.ErrorContains(t, c.Decode(build(t, v), 0, 2, p), "outside")
	require.ErrorContains(t, c.Decode(build(t, struct{ A, B *int64 }{}), 0, 1, p), "field A: row 0 of a int64 column is null")

	good, lists := build(t, []int32{1}, []int32{2}).Data(), make([][]int32, 2)
	for _, offsets := range [][]int32{{0, 9, 2}, {0, 1, 9}, {-1, 1, 2}, {0}} {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets))}
		bad := array.MakeFromData(array.NewData(good.DataType(), 2, buffers, good.Children(), 0, 0))
		require.ErrorContains(t, mustCodec(t, of[[]int32]()).Decode(bad, 0, 2, base(lists)), "corrupt array")
	}
}

func TestFailedAppendAddsNothing(t *testing.T) {
	type item struct {
		M mixed
		H []hooked
	}
	values, b := random(of[item](), 30, 4).Interface().([]item), mustCodec(t, of[item]()).NewBuilder()
	bad := random(of[item](), 20, 5).Interface().([]item)
	bad[17].H = []hooked{{N: 1}, {N: -1}}
	for i := 0; i < 30; i += 5 {
		require.ErrorIs(t, b.Append(base(bad), 20), errNegative)
		require.Equal(t, i, b.Len())
		require.NoError(t, b.Append(base(values[i:]), 5))
	}
	require.Equal(t, values, decode[item](t, throughIPC(t, b.Finish())))
}

func TestOffsetOverflow(t *testing.T) {
	text, b := strings.Repeat("x", 1<<20), mustCodec(t, of[string]()).NewBuilder()
	require.ErrorContains(t, b.AppendRows(unsafe.Pointer(&text), make([]int32, 2048)), "32-bit offsets")

	list, b := make([]struct{}, 1<<30), mustCodec(t, of[[]struct{}]()).NewBuilder()
	require.NoError(t, b.Append(unsafe.Pointer(&list), 1))
	require.ErrorContains(t, b.Append(unsafe.Pointer(&list), 1), "32-bit offsets")
	require.Equal(t, 1<<30, len(decode[[]struct{}](t, b.Finish())[0]))
}

func requireCyclic[T any](t *testing.T, v T) {
	t.Helper()
	c, p := mustCodec(t, of[T]()), unsafe.Pointer(&v)
	out, err := c.AppendKey([]byte("kept"), p)
	require.ErrorContains(t, err, "cyclic")
	require.Equal(t, "kept", string(out))
	require.ErrorContains(t, c.NewBuilder().Append(p, 1), "cyclic")
	require.Less(t, c.Size(p, 1), 2<<20)
}

func TestCyclicValues(t *testing.T) {
	loop := &link{Value: strings.Repeat("x", 1<<20)}
	loop.Next, loop.Other = loop, &link{Next: loop, Other: loop}
	requireCyclic(t, loop)

	m := nest{}
	m["a"], m["b"] = m, m
	requireCyclic(t, m)

	s := make(slices, 2)
	s[0], s[1] = s, s
	requireCyclic(t, s)
}

func TestDepthLimit(t *testing.T) {
	var chain *link
	for range 10_000 {
		chain = &link{Next: chain}
	}
	require.Equal(t, row(t, chain), row(t, read[*link](t, row(t, chain))))
	chain = &link{Next: chain}
	_, err := mustCodec(t, of[*link]()).AppendValue(nil, unsafe.Pointer(&chain))
	require.ErrorContains(t, err, "more than 10000 deep")

	_, err = mustCodec(t, of[slices]()).ReadValue(bytes.Repeat([]byte{2}, 20_000), unsafe.Pointer(new(slices)))
	require.ErrorContains(t, err, "more than 10000 deep")
}

func TestCorruptLengthsAllocateLittle(t *testing.T) {
	// Each level claims almost all that is left of the input.
	var greedy []byte
	for len(greedy) < 30_000 {
		greedy = binary.AppendUvarint(greedy, uint64(max(2, 29_000-len(greedy))))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, typ := range types {
		for _, src := range [][]byte{greedy, binary.AppendUvarint(nil, 1<<30), bytes.Repeat([]byte{0xff}, 64)} {
			_, _ = mustCodec(t, typ).ReadValue(src, reflect.New(typ).UnsafePointer())
		}
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20))
}

func TestPanickingUnmarshaller(t *testing.T) {
	_, err := mustCodec(t, of[rehooked]()).ReadValue([]byte{0}, unsafe.Pointer(new(rehooked)))
	require.ErrorContains(t, err, "unmarshal codec_test.rehooked: panic")
}

func FuzzReadValue(f *testing.F) {
	for i, typ := range types {
		seed, err := mustCodec(f, typ).AppendValue(nil, random(typ, 1, 6).UnsafePointer())
		require.NoError(f, err)
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, which uint8, src []byte) {
		c := mustCodec(t, types[int(which)%len(types)])
		p := reflect.New(c.Type()).UnsafePointer()
		if _, err := c.ReadValue(src, p); err != nil {
			return
		}
		first, err := c.AppendValue(nil, p)
		if err != nil {
			require.ErrorIs(t, err, errNegative)
			return
		}
		rest, err := c.ReadValue(first, p)
		require.NoError(t, err)
		require.Empty(t, rest)
		second, err := c.AppendValue(nil, p)
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
