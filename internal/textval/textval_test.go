package textval

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNumbers(t *testing.T) {
	const refused = math.MaxFloat64
	for text, want := range map[string][4]float64{ // under LikelyPoint, UnknownMark, Point and Comma
		"12":        {12, 12, 12, 12},
		" +1e3 ":    {1000, 1000, 1000, 1000},
		"−.5":       {-0.5, -0.5, -0.5, refused},
		"12,5":      {refused, 12.5, refused, 12.5},
		"1.234":     {1.234, refused, 1.234, 1234},
		"1,234":     {refused, refused, 1234, 1.234},
		"0,234":     {refused, 0.234, refused, 0.234},
		"1,234.5":   {1234.5, 1234.5, 1234.5, refused},
		"1.234.567": {refused, 1234567, refused, 1234567},
		"12,34,567": {1234567, 1234567, 1234567, refused},
		"12-":       {-12, -12, -12, -12},
		"1'234":     {1234, 1234, 1234, 1234},
		"(1.5)":     {-1.5, -1.5, -1.5, refused},
	} {
		for mark, want := range want {
			got, err := (&Style{Mark: Mark(mark)}).ParseFloat(text, 64)
			if err != nil {
				got = refused
			}
			assert.Equal(t, want, got, "%q under mark %d", text, mark)
		}
	}
	for _, text := range []string{"", "-", ".", "1e", "e1", "1 2", "1,2,3", "0x10", "1_000", "5%", "1e999", "--1", "-1-", "(-1)", "1.2.3"} {
		_, err := (&Style{Mark: UnknownMark}).ParseFloat(text, 64)
		assert.Error(t, err, text)
	}
}

var decimalSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// FuzzNumber checks floats against strconv, and integers against exact arithmetic.
func FuzzNumber(f *testing.F) {
	for _, s := range []string{"-9223372036854775808", "9223372036854775808", "1.8446744073709551615e19", "120e-1", "0e999999999999", "1,234.5", "1e-999"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for mark := range Comma + 1 {
			_, _ = (&Style{Mark: mark}).ParseInt(s, 16)
			_, _ = (&Style{Mark: mark}).ParseFloat(s, 32)
		}
		ExactFloat(s)
		if !decimalSyntax.MatchString(s) {
			return
		}
		st := Style{Mark: Point}
		want, wantErr := strconv.ParseFloat(s, 64)
		got, err := st.ParseFloat(s, 64)
		if require.Equal(t, wantErr == nil, err == nil); err == nil {
			require.Equal(t, math.Float64bits(want), math.Float64bits(got))
		}
		exact, _ := new(big.Rat).SetString(s)
		n, err := st.ParseInt(s, 64)
		if require.Equal(t, exact.IsInt() && exact.Num().IsInt64(), err == nil); err == nil {
			require.Equal(t, exact.Num().Int64(), n)
		}
		u, err := st.ParseUint(s, 64)
		if require.Equal(t, exact.IsInt() && exact.Num().IsUint64(), err == nil); err == nil {
			require.Equal(t, exact.Num().Uint64(), u)
		}
	})
}

func TestEpochDay(t *testing.T) {
	for d := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC); d.Year() < 10000; d = d.AddDate(0, 0, 13) {
		if got, ok := EpochDay(d.Year(), int(d.Month()), d.Day()); !ok || got*86400 != d.Unix() {
			require.Fail(t, "wrong day", "%v gave %d, %v", d, got, ok)
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-29":                         "2024-02-29T00:00:00Z",
		"2026-03-04 5:06":                    "2026-03-04T05:06:00Z",
		"2026-03-04T05:06:07,25+0530":        "2026-03-04T05:06:07.25+05:30",
		"2026-03-04 05:06:07.000000001-08":   "2026-03-04T05:06:07.000000001-08:00",
		"2026-03-04 05:06:07 +0000 UTC":      "2026-03-04T05:06:07Z",
		"2026-03-04 05:06:07.000 UTC":        "2026-03-04T05:06:07Z",
		"20260304T050607Z":                   "2026-03-04T05:06:07Z",
		"3/25/2026 12:30 AM":                 "2026-03-25T00:30:00Z",
		"25-03-2026 12:30:01 pm":             "2026-03-25T12:30:01Z",
		"04.03.2026":                         "2026-03-04T00:00:00Z",
		"03/03/2026":                         "2026-03-03T00:00:00Z",
		"Wed, 04 Mar 2026 05:06:07 GMT":      "2026-03-04T05:06:07Z",
		"September 1st, 2026":                "2026-09-01T00:00:00Z",
		"01-SEP-69":                          "1969-09-01T00:00:00Z",
		"1900-02-29":                         "",
		"2026-03":                            "",
		"March 2026":                         "",
		"2026-03-04 24:00":                   "",
		"2026-03-04 05:06 EST":               "",
		"2026-03-04 13:00 PM":                "",
		"2026-03-04T05:06:07.0000000001Z":    "",
		"2026-03-04T05:06:07+01:00 and more": "",
	} {
		got, err := new(Style).ParseTime(text)
		if want == "" {
			assert.Error(t, err, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, string(AppendTime(nil, got.Time)), text)
		}
	}
}

// FuzzTime checks against package time, and that what is printed reads back.
func FuzzTime(f *testing.F) {
	f.Add("2026-03-04T05:06:07.8+01:00")
	f.Add("Mon, 2nd Jan 06 3:04 pm")
	f.Add("13/1/2026")
	f.Fuzz(func(t *testing.T, s string) {
		got, err := new(Style).ParseTime(s)
		if want, wantErr := time.Parse(time.RFC3339Nano, s); wantErr == nil && want.Format(time.RFC3339Nano) == s && err == nil {
			require.True(t, want.Equal(got.Time))
		}
		if err == nil {
			again, err := new(Style).ParseTime(string(AppendTime(nil, got.Time)))
			require.NoError(t, err)
			require.True(t, again.Equal(got.Time))
		}
	})
}
