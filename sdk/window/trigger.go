package window

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/build"
)

// Condition is a test of the elements that a key's window has had since its last
// pane. Make a trigger of it with [Repeatedly], [Trigger.Early] or [Trigger.Late].
type Condition struct {
	c   *graph.Condition
	err error
}

func (c Condition) check() error {
	if c.c == nil {
		return errors.New("a trigger's condition is the zero value")
	}
	return c.err
}

// AfterCount is met by n elements. A cluster may wait for a few more.
func AfterCount(n int) Condition {
	c := Condition{c: &graph.Condition{Count: int64(n)}}
	if n < 1 {
		c.err = fmt.Errorf("a trigger's count is %d, and must be at least 1", n)
	}
	return c
}

// AfterProcessingTime is met that long after the first element arrived.
func AfterProcessingTime(delay time.Duration) Condition {
	length, err := build.Length("a trigger's delay", delay, 0)
	return Condition{&graph.Condition{Delay: length}, err}
}

// AfterAny is met when one of the conditions is.
func AfterAny(first Condition, others ...Condition) Condition { return compound(false, first, others) }

// AfterAll is met when each of the conditions is.
func AfterAll(first Condition, others ...Condition) Condition { return compound(true, first, others) }

func compound(all bool, first Condition, others []Condition) Condition {
	whole := Condition{c: &graph.Condition{All: all}}
	for _, part := range append([]Condition{first}, others...) {
		if whole.err = part.check(); whole.err != nil {
			break
		}
		whole.c.Of = append(whole.c.Of, *part.c)
	}
	return whole
}

// Trigger says when a key's window gives a pane. Pass it to [Into]. The default
// is [AfterWatermark].
type Trigger struct {
	t   graph.Trigger
	err error
}

// AfterWatermark fires when the watermark reaches the end of the window, even if
// early panes have left nothing new, and then for each late element.
func AfterWatermark() Trigger { return Trigger{t: new(graph.Windowing).Firing()} }

// Repeatedly fires whenever the condition is met, whatever the watermark.
func Repeatedly(c Condition) Trigger {
	return Trigger{graph.Trigger{Early: c.c, Late: c.c}, c.check()}
}

// Early makes [AfterWatermark] also fire whenever the condition is met before the
// end of the window.
func (t Trigger) Early(c Condition) Trigger {
	t.t.Early = c.c
	return t.checked(c)
}

// Late makes [AfterWatermark] fire, after the end of the window, whenever the
// condition is met, in place of for each element.
func (t Trigger) Late(c Condition) Trigger {
	t.t.Late = c.c
	return t.checked(c)
}

func (t Trigger) checked(c Condition) Trigger {
	if t.err = errors.Join(t.err, c.check()); t.err == nil && !t.t.Watermark {
		t.err = errors.New("only AfterWatermark has early and late firings")
	}
	return t
}

func (t Trigger) apply(w *graph.Windowing) error {
	switch {
	case t.err != nil:
		return t.err
	case t.t.Late == nil:
		return errors.New("the trigger did not come from AfterWatermark or Repeatedly")
	case w.Trigger != nil:
		return errors.New("there are two triggers: join their conditions with AfterAny")
	case !t.t.Watermark || t.t.Early != nil || t.t.Late.Count != 1: // else it is the default
		w.Trigger = &t.t
	}
	return nil
}
