package adaptive

import (
	"context"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/engine/operator"
	"github.com/millrace/millrace/internal/engine/plan"
	"github.com/millrace/millrace/internal/engine/stage"
	"github.com/millrace/millrace/internal/value/bytesize"
)

// inlineJoin runs a join inside the tasks that make its probe side, if its other side,
// which is complete, is small enough to share. The probe side is then never exchanged.
func (r *run) inlineJoin(ctx context.Context, u *plan.Unit, probe *plan.Edge) (inlined bool, err error) {
	s, host, build := probe.Stage, probe.Result.Unit, otherSide(u, probe)
	if build == nil {
		return false, nil
	}
	if !s.Head.Join.Splittable(probe.Index) || r.join == PartitionedJoin && probe.Hashed() || r.checkpoints != nil ||
		probe.Chosen || len(probe.Result.Readers) > 1 || probe.Result.Stage == nil || host.Within != u.Within ||
		s.Parallelism != 0 || s.Steady || stateful(host) || build.Invariant() {
		return false, nil
	}
	bytes, table := stage.SideSize(r.plan.Format(build.From), r.input(build))
	worthIt := table <= r.SmallTableBytes || table <= r.broadcastBytes && 2*bytes <= r.estimates.unitBytes(host)
	// The join's work stays with the host's tasks, so a host of few tasks must not hoard it.
	if r.join != BroadcastJoin && (!worthIt || r.narrow(probe.Result.Stage)) || !r.store.Reserve(table) {
		return false, nil
	}
	defer r.store.Release(table)
	scope := newScope(ctx)
	defer scope.close()
	join, err := r.newStageRun(scope, s)
	defer join.sides.close()
	if err != nil {
		return false, err
	}
	join.Tables.Build = build.Index
	join.Stored, _ = r.input(build).Size()
	if join.Tables.Shared, err = r.sharedTable(scope, build); err != nil {
		return false, err
	}
	join.Report.Join = &graph.JoinReport{Method: string(BroadcastJoin), Build: stage.SideNames[build.Index]}
	join.Decide("broadcast join: the %s side has %s, so the tasks of stage %d probe it, and their rows are not exchanged",
		stage.SideNames[build.Index], bytesize.Format(bytes), probe.Result.Stage.ID)
	join.Decide("no key split: each key's rows stay with the tasks that made them")
	r.inlined[probe.Result], r.joins[probe.Result] = &join.Run, join
	defer delete(r.inlined, probe.Result)
	defer delete(r.joins, probe.Result)
	if err := r.runUnit(ctx, host); err != nil {
		return true, upstream{err}
	}
	return true, nil
}

// sharedTable builds the table of a whole input.
func (r *run) sharedTable(s *scope, e *plan.Edge) (table *operator.JoinTable, err error) {
	f, in, env := r.plan.Format(e.From), r.input(e), r.planningEnv(s)
	rows, _ := in.Size()
	stopwatch := r.board.Stopwatch()
	stopwatch.Switch(stopwatch.Of(e.To))
	defer stopwatch.Stop()
	team, size := r.team(s, e.To, rows)
	err = e.To.Guard(func() (err error) {
		if size == 1 || !e.Hashed() {
			table, err = operator.BuildTable(env, f, in.All())
			return err
		}
		lanes, err := in.Columns(r.store, r.Bits, env.ChunkBytes)
		if err == nil {
			table, err = operator.BuildTogether(team, f, lanes)
		}
		return err
	})
	return table, err
}
