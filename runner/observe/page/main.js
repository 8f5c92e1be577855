// The page: what stands out comes first, then the whole run, then each stage.

const section = (id, title, ...children) => fill(html("section", "", html("h2", "", title), children), id ? { id } : {}, []);
const named = s => `“${cut(s.labels[0], 80)}” in stage ${s.id}`;

const facts = figures => html("dl", "", Object.entries(figures).map(([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value))));

function summary(run) {
  const sources = new Set(run.nodes.filter(n => n.kind === "source" || n.kind === "stream").map(n => n.name)), points = run.samples.points;
  const reading = run.stages.filter(s => sources.has(s.steps[0])), read = sum(reading.map(s => s.rows + (s.reading ?? 0)));
  const figures = {
    "Started": run.started ? new Date(run.started).toLocaleString("sv") : "unknown",
    "Time": time(run.elapsed),
    "Rows read": !reading.some(s => s.resumed) ? count(read) : read ? count(read) + ", more before" : "in an earlier run",
    "Exchanged": bytes(sum(run.stages.flatMap(s => s.edges.map(e => e.bytes ?? 0)))),
    "Peak memory": points.length ? bytes(most(points.map(p => p.memory))) : "unknown",
    "Spilled": bytes(points.at(-1)?.spilled ?? 0),
    "Retries": exact(run.retryCount ?? 0),
  };
  return html("header", "", html("h1", "", run.title), html("span", "pill " + run.state.split(" ")[0], run.state),
    facts(figures));
}

// ending tells how a run ended, unless it succeeded.
function ending(run) {
  const [title, words] = {
    "failed": ["The run failed"],
    "stopped": ["The run was stopped"],
    "unfinished": ["The run had not ended when this page was written", "It is still running, or it was killed."],
    "contact lost": ["Contact with the run is lost", "Its process has ended or cannot be reached. This is the last that it told."],
  }[run.state] ?? [];
  return title && fill(section("error", title, words && html("p", "", words), run.error && html("pre", "", run.error)),
    { class: run.state === "failed" ? "error" : "finding" }, []);
}

// A hot spot matters if it would have made one task much larger than the others.
function skewed(s) {
  const d = s.division;
  return d?.hot && (most(d.even) > 1.5 * sum(d.even) / d.even.length || d.subpartitions[d.hot.subpartition] > 0.1 * sum(d.subpartitions));
}

function hotSpot(s) {
  const d = s.division, hot = d.hot, tasks = hot.tasks.filter(Boolean).length, before = most(d.even), after = most(d.tasks);
  const subject = hot.share ? ["Hot key ", html("mark", "", hot.key || '""')] : html("mark", "", "A hot subpartition");
  const size = hot.share ? `About ${percent(hot.share)} of the rows ${s.join ? "on one side of" : "going into"} ${named(s)} have this key.` :
    `It has ${percent(d.subpartitions[hot.subpartition] / sum(d.subpartitions))} of the input of ${named(s)}.`;
  const effect = after < 0.98 * before ? `Balancing cut the largest task from ${bytes(before)} to ${bytes(after)}.` : `The largest task has ${bytes(after)}.`;
  const why = tasks > 1 ? "" : s.join ? s.decisions.filter(words => words.startsWith("no key split")).map(words => ` N${words.slice(1)}.`) :
    " This step needs all of a key’s rows in one task.";
  return fill(section("skew" + s.id, [subject, tasks > 1 ? ` was split over ${tasks} tasks` : " stayed in one task"],
    html("p", "soft", size, " ", effect, why), html("div", "figures", taskSizes(s, 370, 160)),
    legend(["hot", hot.share ? "the hot key’s subpartition" : "the hot subpartition"])), { class: "skew" }, []);
}

function broadcast(s) {
  const other = s.join.build === "left" ? "right" : "left", sizes = s.tasks.map(t => t.rows), saved = sum(s.edges.map(e => e.savedBytes ?? 0));
  return fill(section("broadcast" + s.id, "No key needed splitting: the join was broadcast",
    html("p", "soft", `The ${s.join.build} side of ${named(s)} was shared whole with every task. The ${other} side was therefore never divided by key, `,
      "so a hot key could not pile up in one task. ", saved && `That saved exchanging ${bytes(saved)}. `,
      sum(sizes) && `The busiest of ${plural(sizes.length, "task")} had ${percent(most(sizes) / sum(sizes))} of the rows.`)), { class: "broadcast" }, []);
}

function rounds(l, i) {
  const points = l.rounds.points, resumed = points[0].first, total = resumed + sum(points.map(r => r.count)), spent = sum(points.map(r => r.duration));
  const why = { "cap reached": "It ended at its cap.", "no feedback": "It ended when nothing was fed back.", "criterion empty": "It ended when its criterion was empty." };
  const size = { width: 580, height: 120, noun: "round", name: i => points[i].first + 1, paint: "looped" };
  return fill(section("loop" + i, `Loop “${l.name}” ${l.ending ? "ran" : "has run"} ${plural(total, "round")}` +
    (resumed ? `, ${exact(resumed)} of them resumed and the rest` : "") + ` in ${time(spent)}`,
    html("p", "soft", why[l.ending] ?? (l.maxRounds && `Its cap is ${plural(l.maxRounds, "round")}.`), points[0].count > 1 && ` Each bar is the mean of ${points[0].count} rounds.`),
    html("div", "figures", figure("Time", "per round", bars(points.map(r => r.duration / r.count), { ...size, format: time })),
      figure("Rows fed back", "per round", bars(points.map(r => r.feedback / r.count), { ...size, format: count })))), { class: "rounds" }, []);
}

// A watermark is in Unix milliseconds, or beyond all dates before it starts and after the end.
const instant = ms => Math.abs(ms) < 8e15 ? new Date(ms).toISOString().replace("T", " ") : ms < 0 ? "none yet" : "the end";

function stream(run) {
  const s = run.stream, rate = n => count(n) + "/s";
  return section("stream", s.loading ? "The stream is loading a table" : "The stream", facts({
    "Rate": rate(s.rate), "Lag": s.splits ? exact(s.lag) : "unknown", "Watermark": instant(s.watermark), "Late": exact(s.late), "Rejected": exact(s.rejected),
    "State": bytes(s.stateBytes + s.storedBytes), "Last checkpoint": s.checkpoints ? time(s.age) + " ago" : "none",
  }), html("div", "columns", html("div", "stack",
    figure("Rate", "", overTime(run, "Elements read in a second", { rate: "data" }, 60, 0, rate)),
    s.splits && figure("Lag", "", overTime(run, "Elements that wait", { lag: "spill" }, 60, 0, count))), html("div", "stack",
    table(["Stage", "Rows", "Watermark", "Blocked"], s.stages.map((t, i) => [`${t.id}. ${run.label(t.step)}`, exact(t.rows), instant(t.watermark), percent(s.pressure?.[i] ?? 0)])),
    s.splits && table(["Split", "Lag", "Watermark"], s.splits.map(p => [p.name, exact(p.lag), instant(p.watermark)])))));
}

function metricValue(m) {
  if (m.kind === "counter") return exact(m.sum);
  if (m.kind === "gauge") return m.set ? exact(m.last) : "not set";
  return m.count === "0" ? "no values" : some(`count ${exact(m.count)}`, `mean ${(m.sum / m.count).toLocaleString("en")}`, `min ${exact(m.min)}`, `max ${exact(m.max)}`);
}

function stageDetails(s) {
  const how = s.resumed ? "resumed from an earlier run" : !s.state ? (s.tasks.length ? "" : "not started") :
    some(s.state !== "succeeded" && s.state, plural(s.tasks.length, "task"), rows(s.rows + (s.reading ?? 0)), s.time && time(s.time),
      s.runs > 1 && `${s.runs} runs, of which the last is drawn`, s.spilledBytes && "spilled " + bytes(s.spilledBytes), s.retries && `retried ${plural(s.retries, "time")}`);
  return html("div", "stage", html("div", "small", html("h3", "", `${s.id}. ${s.labels.join(" › ")}`), html("p", s.state === "failed" ? "bad" : "", how),
    s.decisions.map(words => html("p", "soft", words))), html("div", "figures", s.tasks.length > 1 && taskSizes(s, 244, 84)));
}

function edges(run) {
  const types = new Map(run.nodes.map(n => [n.name, n.type?.replace(/[\w.\-/]+\//g, "")])), all = run.stages.flatMap(s => s.edges);
  return all.length && section("edges", "Edges", table(["Edge", "Elements", "Partitioner", "Result type", "Volume", "Note"], all.map(e => [
    `${run.label(e.from)} → ${run.label(e.to)}`, types.get(e.from), e.declared === e.partitioner ? e.declared : `${e.declared} ⇒ ${e.partitioner}`, e.resultType ?? "chained",
    volume(e), some(e.side && "side input", e.feedback && "feedback", e.note, e.lostRows && `LOST ${plural(e.lostRows, "row")}`)])));
}

// markBroadcast shows how a broadcast join's rows really went, which the plan could not know.
function markBroadcast(s) {
  const sides = s.edges.filter(e => e.to === s.steps[0] && !e.side);
  if (s.join?.method !== "broadcast" || sides.length !== 2) return;
  const [shared, other] = s.join.build === "left" ? sides : sides.reverse();
  shared.partitioner = "broadcast";
  other.partitioner = s.host ? "forward" : "rebalance";
  if (s.host) delete other.resultType;
}

function render(run) {
  for (const list of ["nodes", "steps", "stages", "loops", "metrics", "spans", "retries"]) run[list] ??= [];
  for (const s of run.stages) for (const list of ["steps", "edges", "tasks", "decisions"]) s[list] ??= [];
  for (const series of [run.samples, ...run.loops.map(l => l.rounds)]) series.points ??= [];
  run.stages.forEach(markBroadcast);
  const labels = new Map([...run.nodes.map(n => [n.name, n.label]), ...run.steps.map(s => [s.path, s.label])]);
  run.label = path => labels.get(path) ?? path;
  for (const s of run.stages) {
    s.labels = s.steps.map(run.label);
    s.skewed = skewed(s);
  }
  document.title = `${run.title}: ${run.state}`;
  const slowFirst = run.stages.toSorted((a, b) => underWay(run) ? 0 : b.time - a.time), hot = slowFirst.filter(s => s.skewed);
  patch(document.querySelector("main"), html("main", "",
    summary(run), ending(run), slowest(run), warnings(run),
    run.stream && stream(run),
    hot.map(hotSpot),
    steps(run),
    run.loops.map((l, i) => l.rounds.points.length && rounds(l, i)),
    run.stages.filter(s => s.join?.method === "broadcast" && !s.loop).map(broadcast),
    run.stages.length && fill(html("div", "columns wide"), { id: "overview" }, [section("graph", "Graph", graph(run)), html("div", "stack",
      section("timeline", "Tasks over time", timeline(run),
        (hot.length || run.spans.some(t => t.failed)) && legend(hot.length && ["hot", "has hot rows"], run.spans.some(t => t.failed) && ["broken", "did not finish"]),
        run.stages.some(s => s.runs > maxDrawnRounds) && html("p", "soft small", "A stage of a long loop has one bar, as long as all its rounds together."),
        run.omittedSpans && !run.stages.some(s => s.runs > maxDrawnRounds) && html("p", "soft small", `${plural(run.omittedSpans, "later task")} not drawn`)),
      run.samples.points.length && section("memory", ["Memory ", html("span", "soft small", `budget ${bytes(run.budget)}`)],
        overTime(run, "Memory over time", { memory: "idle", held: "data" }, 84, run.budget),
        legend(["idle", "the process"], ["data", "reserved for exchanged rows and shared tables"])),
      run.samples.points.at(-1)?.spilled && section("spills", "Spilled to disk", overTime(run, "Bytes spilled so far", { spilled: "spill" }, 60),
        html("p", "soft small", some(...run.stages.map(s => s.spilledBytes && `stage ${s.id}: ${bytes(s.spilledBytes)}`)))),
      run.metrics.length && section("metrics", "Metrics", table(["Name", "Kind", "Value"], run.metrics.map(m => [m.name, m.kind, metricValue(m)]))),
      run.retries.length && section("retries", run.retryCount > run.retries.length ? `The first ${run.retries.length} retries` : "Retries",
        table(["At", "What", "Error"], run.retries.map(r => [time(r.at), !r.stage ? "a loop" : `stage ${r.stage}` + (r.task < 0 ? "" : `, task ${r.task}`), r.error]))))]),
    run.stages.length && section("stages", underWay(run) ? "Stages" : "Stages, the slowest first", slowFirst.map(stageDetails)),
    edges(run)));
}

follow(document.getElementById("record").textContent);
