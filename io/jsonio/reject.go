package jsonio

import "fmt"

// Reject is a record that could not be read. It is an element of the rejects
// of [ReadWithRejects], and otherwise the error that fails the run.
type Reject struct {
	File string
	// Line and Position place the fault, counting lines and bytes from 1.
	Line, Position int64
	// Column is the path to the faulty value, as in items[2].price. It is empty
	// if the fault is the whole record's.
	Column string
	Reason string
	// Text is the record.
	Text string
}

// Error gives the place and the reason.
func (r Reject) Error() string {
	if r.Column != "" {
		return fmt.Sprintf("%s:%d:%d: key %q: %s", r.File, r.Line, r.Position, r.Column, r.Reason)
	}
	return fmt.Sprintf("%s:%d:%d: %s", r.File, r.Line, r.Position, r.Reason)
}
