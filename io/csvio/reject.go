package csvio

import "fmt"

// Reject is a record that could not be read. It is an element of the rejects
// of [ReadWithRejects], and otherwise the error that fails the run.
type Reject struct {
	File string
	// Line is the line on which the record starts, counting from 1.
	Line int64
	// Column is the header's name for the faulty field, and Field its position,
	// counting from 1. They are zero if the fault is the whole record's.
	Column string
	Field  int
	Reason string
	// Text is the record, without its line end.
	Text string
}

// Error gives the place and the reason.
func (r Reject) Error() string {
	switch {
	case r.Column != "":
		return fmt.Sprintf("%s:%d: column %q: %s", r.File, r.Line, r.Column, r.Reason)
	case r.Field > 0:
		return fmt.Sprintf("%s:%d: column %d: %s", r.File, r.Line, r.Field, r.Reason)
	}
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Reason)
}
