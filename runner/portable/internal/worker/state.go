package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/exchange"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
)

// State is a run between two waves. All its rows are in the staging directory.
type State struct {
	Version int `json:"version"`
	Progress
	// Began is when the run began, and the next two when the round and the wave did, in Unix nanoseconds.
	Began      int64 `json:"began"`
	RoundBegan int64 `json:"roundBegan,omitempty"`
	WaveBegan  int64 `json:"waveBegan,omitempty"`
	WaveEnded  int64 `json:"waveEnded,omitempty"`
	// Sunk says that a sink has been written to. What it has staged serves no later run.
	Sunk bool `json:"sunk,omitempty"`

	// Results is by their IDs. Steps is by node ID, and has what a source, a variable or a solution
	// set holds, what an exit is to give, the fences of a sort's input, and what a sink or a Collect has returned.
	Results map[int]exchange.Index `json:"results"`
	Steps   map[int]exchange.Index `json:"steps"`
}

// extend adds some tasks' partitions to a step's rows.
func (s *State) extend(node int, tasks ...[]exchange.PartitionIndex) {
	s.Steps[node] = exchange.Index{Tasks: slices.Concat(s.Steps[node].Tasks, tasks)}
}

// finish takes in the reports of the wave that was due, and moves on.
func (s *State) finish(p *Plan, reports []*report) error {
	wave := p.Waves[s.Wave]
	s.WaveEnded = time.Now().UnixNano()
	slices.SortFunc(reports, func(a, b *report) int { return a.Task - b.Task })
	for _, st := range wave.Stages {
		own := slices.DeleteFunc(slices.Clone(reports), func(r *report) bool { return r.Stage != st.ID })
		if err := s.finishStage(p, st, own); err != nil {
			return st.Head.Blame(graph.Final(err))
		}
	}
	if s.Wave++; wave.Loop != nil && wave.ID == wave.Last {
		s.finishRound(p, wave)
	}
	maps.DeleteFunc(s.Results, func(id int, _ exchange.Index) bool {
		return !slices.ContainsFunc(p.Results[id].Readers, func(e *plan.Edge) bool { return p.lastWave[cmp.Or(e.Unit.Within, e.Unit)] >= s.Wave })
	})
	return nil
}

func (s *State) finishStage(p *Plan, st *plan.Stage, reports []*report) error {
	told := &s.Report.Stages[st.ID-1]
	for t := range max(len(told.Tasks), len(reports)) {
		if t >= min(len(told.Tasks), len(reports)) || reports[t].Task != t {
			return fmt.Errorf("the Beam runner lost or repeated a task, at task %d", t)
		}
	}
	total := &s.Totals[st.ID-1]
	total.Runs, total.Duration = total.Runs+1, total.Duration+max(time.Duration(s.WaveEnded-s.WaveBegan), 1)
	s.Sunk = s.Sunk || hasSink(st)
	for t, r := range reports {
		total.Rows, total.Bytes = total.Rows+r.Read.Rows, total.Bytes+r.Read.Bytes
		told.Tasks[t], told.SpilledBytes, told.Join = r.Read, told.SpilledBytes+r.Spilled, cmp.Or(r.Join, told.Join)
		graph.MergeMetrics(s.Metrics, r.Metrics)
		s.Counts.Add(r.Counts...)
		for id, returned := range r.Returned {
			s.extend(id, []exchange.PartitionIndex{returned})
		}
	}
	for i, result := range st.Outputs {
		x := exchange.Index{Bits: p.Bits}
		for _, r := range reports {
			x.Tasks = append(x.Tasks, r.Outputs[i:i+1])
		}
		s.Results[result.ID] = x
		rows, bytes := x.Size()
		for _, e := range result.Readers {
			stage.Volume{Rows: rows, Bytes: bytes}.AddTo(e.Entry(s.Report))
		}
	}
	switch st.Head.Kind {
	case graph.KindSolution:
		s.replaceEntries(st.Head.ID, reports)
	case graph.KindSort:
		delete(s.Steps, st.Head.ID)
	}
	return nil
}

// replaceEntries takes in the subpartitions of a solution set that a round has touched.
func (s *State) replaceEntries(node int, reports []*report) {
	var parts []exchange.PartitionIndex
	touched := map[int]bool{}
	for _, r := range reports {
		for _, e := range r.Entries.Chunks {
			touched[e.Lane()] = true
		}
		parts = append(parts, r.Entries)
	}
	for _, old := range slices.Concat(s.Steps[node].Tasks...) {
		old.Chunks = slices.DeleteFunc(slices.Clone(old.Chunks), func(e exchange.Entry) bool { return touched[e.Lane()] })
		parts = append(parts, old)
	}
	parts = slices.DeleteFunc(parts, func(p exchange.PartitionIndex) bool { return len(p.Chunks) == 0 })
	s.Steps[node] = exchange.Index{Tasks: [][]exchange.PartitionIndex{parts}}
}

func (s *State) finishRound(p *Plan, wave *Wave) {
	loop := wave.Loop
	round := graph.Round{Duration: max(time.Duration(s.WaveEnded-s.RoundBegan), 1)}
	for _, e := range loop.Edges {
		x := s.Results[e.Result.ID]
		rows, _ := x.Size()
		switch e.Count(&round, rows); {
		case e.Role == plan.Feedback, e.Role == plan.Leaving && e.To.LastRound:
			s.Steps[e.To.ID] = x
		case e.Role == plan.Leaving && rows > 0:
			s.extend(e.To.ID, x.Tasks...)
		}
	}
	outcome := &s.Loops[loop.Loop.ID-1]
	outcome.Rounds, s.Round = append(outcome.Rounds, round), s.Round+1
	if outcome.Ending = loop.Loop.End(s.Round, round.Feedback, round.Criterion); outcome.Ending == "" {
		s.Wave = wave.First
		return
	}
	for _, result := range loop.Gives {
		exit := result.Readers[0].To.ID
		if p.Graph.Nodes[result.From.Node].Kind == graph.KindSolution && result.From.Output == 1 {
			s.extend(exit, s.Steps[result.From.Node].Tasks...)
		}
		s.Results[result.ID] = s.Steps[exit]
		delete(s.Steps, exit)
	}
	maps.DeleteFunc(s.Steps, func(id int, _ exchange.Index) bool { return p.Graph.Nodes[id].Loop == loop.Loop.ID })
	s.Round = 0
}
