package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/runner/portable/internal/staging"
)

const failurePrefix = "failure-"

// CutOff is the error of a worker that cannot reach the staging directory, and so cannot leave
// word there. If it failed its bundle, the cluster might try again for ever and tell nobody. So it is
// passed from turn to turn, while no more work starts, and the job ends at once.
type CutOff string

func (c CutOff) Error() string { return string(c) }

// failure is an error on its way from a worker to the submitter.
type failure struct {
	Version int    `json:"version"`
	Step    string `json:"step,omitempty"`
	Site    string `json:"site,omitempty"`
	Text    string `json:"text"`
	Final   bool   `json:"final,omitempty"`
	Title   string `json:"title,omitempty"`
	Element string `json:"element,omitempty"`
}

// Record leaves an error for the submitter, and halts the run if it is final.
func Record(ctx context.Context, dir *staging.Dir, err error) error {
	f := failure{Version: Version, Text: err.Error(), Final: graph.IsFinal(err)}
	if step, ok := errors.AsType[*graph.StepError](err); ok {
		f.Step, f.Site, f.Text, f.Title, f.Element = step.Step, step.Site, step.Err.Error(), step.Title, step.Element
	}
	data, err := json.Marshal(f)
	if err == nil {
		err = dir.Put(ctx, failurePrefix+rand.Text(), data)
	}
	if err == nil && f.Final {
		err = dir.Halt(ctx)
	}
	return err
}

// Failures returns the errors that workers recorded.
func Failures(ctx context.Context, dir *staging.Dir) []error {
	return NewFollower(dir).look(ctx, failurePrefix).Failures
}

// ForgetFailures removes them.
func ForgetFailures(ctx context.Context, dir *staging.Dir) error {
	infos, err := dir.List(ctx)
	for _, info := range infos {
		if strings.HasPrefix(info.Name, failurePrefix) && err == nil {
			err = dir.Delete(ctx, info.Name)
		}
	}
	return err
}

func (f failure) error() error {
	err := errors.New(f.Text)
	if f.Final {
		err = graph.Final(err)
	}
	if f.Step != "" {
		err = &graph.StepError{Step: f.Step, Site: f.Site, Err: err, Title: f.Title, Element: f.Element}
	}
	return err
}
