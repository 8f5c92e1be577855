package graph

import "errors"

// Loop is an iteration. Its body is the nodes that carry its number, and they
// run once in each round.
//
// After a round the loop ends if no visible variable got feedback, else if the
// criterion is empty, else if MaxRounds rounds have run. Then comes the closing
// pass: each all-round operator is started and finished once more, with no input
// and the last round's side inputs, and each solution set gives its entries. What
// they emit goes only to KindExit nodes, as part of the last round.
type Loop struct {
	ID        int        `json:"id"`
	Name      string     `json:"name"`
	Site      string     `json:"site,omitempty"`
	Variables []Variable `json:"variables"`
	Criterion *Port      `json:"criterion,omitempty"`
	// MaxRounds is 0 for no cap.
	MaxRounds int `json:"maxRounds,omitempty"`
	// Unbounded marks a loop with no rounds, whose feedback flows as it is made.
	// It ends when its inputs have, and nothing more is fed back.
	Unbounded bool `json:"unbounded,omitempty"`
}

// Variable ties a node of KindVariable to its feedback.
type Variable struct {
	Node     int  `json:"node"`
	Feedback Port `json:"feedback"`
	// Hidden marks the history of an all-round operator, which does not keep
	// the loop going.
	Hidden bool `json:"hidden,omitempty"`
}

// Ending tells why a loop ended.
type Ending string

// The reasons for which a loop ends.
const (
	NoFeedback     Ending = "no feedback"
	CriterionEmpty Ending = "criterion empty"
	CapReached     Ending = "cap reached"
)

// End applies the loop's rule after a round, given the rounds run so far and the
// rows in that round's visible feedback and criterion. It returns "" to go on.
func (l *Loop) End(rounds int, feedback, criterion int64) Ending {
	switch {
	case feedback == 0:
		return NoFeedback
	case l.Criterion != nil && criterion == 0:
		return CriterionEmpty
	case rounds == l.MaxRounds:
		return CapReached
	}
	return ""
}

// ErrClosingOutput is the error of an all-round operator that emits, at the end
// of its loop, to an output that no KindExit node reads.
var ErrClosingOutput = errors.New("what a step emits at the end of the loop must go straight to an output of the loop")

// ErrDuplicateSolutionKey is the error of a solution set that starts with a key twice.
var ErrDuplicateSolutionKey = errors.New("the initial solution set has a key twice: reduce it first")
