// Bar charts, the timeline and memory.

const labelWidth = words => 8 * String(words).length;

// bars draws values against the scale top. Hot has the part of each to mark.
function bars(values, { top = most(values), hot = [], paint = "data", format = bytes, noun, name = i => i, width, height }) {
  const slot = Math.min(width / values.length, 110), bar = slot > 5 ? slot * 0.8 : slot, floor = height - 16;
  const size = v => v ? Math.max(v / (top || 1) * (floor - 15), 0.6) : 0;
  const peak = values.indexOf(most(values)), roomy = slot >= 60;
  const room = labelWidth(name(values.length - 1)), every = 2 ** Math.max(Math.ceil(Math.log2((room + 8) / slot)), 0);
  return canvas(width, height, `Size by ${noun}`, values.map((v, i) => {
    const x = i * slot + (slot - bar) / 2, middle = x + bar / 2, tip = `${noun} ${name(i)}: ${format(v)}`, thin = Math.max(bar, 3);
    return [
      rect(x, floor - size(v), bar, size(v), paint, tip),
      hot[i] && rect(Math.min(Math.max(middle - thin / 2, 0), width - thin), floor - size(hot[i]), thin, size(hot[i]), "hot", `${tip}, of which ${format(hot[i])} is hot`),
      (roomy || i === peak) && text(roomy ? middle : Math.min(Math.max(middle, 32), width - 32), floor - size(v) - 4,
        format(v), "middle", i === peak ? "strong" : ""),
      i % every === 0 && middle < width - room / 2 && text(Math.max(middle, 4), height - 3, String(name(i)), "middle"),
    ];
  }), rule(0, floor, slot * values.length, floor));
}

// taskSizes returns the figures of how a stage's input was divided.
function taskSizes(s, width, height) {
  const d = s.division, size = { width, height, noun: "task" };
  if (!d?.even) {
    if (d) return figure("Bytes per task", "", bars(d.tasks, size));
    return s.tasks.some(t => t.rows) && figure("Rows per task", "", bars(s.tasks.map(t => t.rows), { ...size, format: count }));
  }
  const top = most([...d.even, ...d.tasks]), whole = [], evenHot = [];
  if (s.skewed) {
    const at = d.hot.subpartition;
    whole[at] = evenHot[Math.floor(at * d.even.length / d.subpartitions.length)] = d.subpartitions[at];
  }
  return [
    figure("Input", `in ${plural(d.subpartitions.length, "subpartition")}, by key`, bars(d.subpartitions, { ...size, noun: "subpartition", paint: "idle", hot: whole, top: s.skewed ? top : undefined })),
    figure("Tasks before balancing", "", bars(d.even, { ...size, top, paint: "idle", hot: evenHot })),
    figure("Tasks after balancing", "", bars(d.tasks, { ...size, top, hot: s.skewed ? d.hot.tasks : [] })),
  ];
}

// The timeline and the memory chart share one axis of time.
const axis = { left: 160, right: 636, width: 664 };

// With more rounds than this, a mark for each task would be wider than its time.
const maxDrawnRounds = 50;
const timeScale = run => t => axis.left + Math.min(t / (run.elapsed || 1), 1) * (axis.right - axis.left);

function timeTicks(run, top, bottom) {
  const x = timeScale(run), unit = run.elapsed > 3 * 3600e9 ? 3600e9 : run.elapsed > 300e9 ? 60e9 : 1;
  const rough = Math.max(run.elapsed, 1000) / 6 / unit, power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find(m => m * power >= rough), ticks = [];
  for (let t = 0; t <= run.elapsed; t += step) ticks.push(rule(x(t), top, x(t), bottom), text(x(t), bottom + 13, t ? time(t) : "0", "middle"));
  return ticks;
}

function timeline(run) {
  const x = timeScale(run), top = run.loops.length ? 16 : 2, marks = [];
  let y = top;
  for (const s of run.stages) {
    const summed = s.runs > maxDrawnRounds, start = run.loops[s.loop - 1]?.rounds.points[0]?.start ?? 0;
    const spans = run.spans.filter(t => t.stage === s.id && !summed).sort((a, b) => a.start - b.start), free = [];
    const lanes = spans.map(t => {
      const lane = free.findIndex(end => end <= t.start);
      free[lane < 0 ? free.length : lane] = t.start + t.duration;
      return lane < 0 ? free.length - 1 : lane;
    });
    const height = Math.min(Math.max(free.length * 4, 16), 64), lane = height / Math.max(free.length, 1);
    marks.push(text(0, y + height / 2 + 8, cut(`${s.id}  ${s.labels[0]}`, 22), "start", "ink"),
      summed && rect(x(start), y + 4, Math.max(x(start + s.time) - x(start), 0.6), height, "looped", `stage ${s.id}: ${time(s.time)} in all of its ${plural(s.runs, "round")}`),
      s.state === "running" && !summed && rect(x(s.since), y + 4, x(run.elapsed) - x(s.since), height, "data open", "running"),
      spans.map((t, i) => rect(x(t.start), y + 4 + lanes[i] * lane, Math.max(x(t.start + t.duration) - x(t.start) - 0.5, 1.2), lane > 2 ? lane - 1 : lane,
        t.failed ? "broken" : s.loop ? "looped" : s.skewed && s.division.hot.tasks[t.task] ? "hot" : "data",
        some(`stage ${s.id}, task ${t.task}`, s.loop && `round ${(t.round ?? 0) + 1}`, rows(t.rows), time(t.duration), t.failed && "did not finish"))),
      rule(0, y + height + 7, axis.right, y + height + 7));
    y += height + 7;
  }
  const bands = run.loops.map(l => l.rounds.points.map((r, i) => {
    const width = x(r.start + r.duration) - x(r.start);
    return [width > 3 && i % 2 === 0 && rect(x(r.start), 0, width, y, "band"), width > labelWidth(r.first + 1) + 2 && text(x(r.start) + width / 2, 12, String(r.first + 1), "middle", "tinted looped")];
  }));
  return canvas(axis.width, y + 17, "The timeline of tasks", bands, run.loops.length && text(0, 12, "round", "start", "tinted looped"), timeTicks(run, top, y), marks);
}

// overTime plots fields of the samples, each in its paint, and a limit if that is near.
function overTime(run, label, paints, floor, limit = 0, format = bytes) {
  const x = timeScale(run), points = run.samples.points;
  const peak = most(points.flatMap(p => Object.keys(paints).map(field => p[field] ?? 0))), budget = limit > 0 && limit < 2 * peak;
  const top = Math.max(peak, budget ? limit : 1), y = v => floor - v / top * (floor - 8);
  const plot = (field, paint) => {
    const line = points.map(p => `${x(p.at)},${y(p[field] ?? 0)}`).join(" ");
    return points.some(p => p[field]) && svg("g", { class: paint },
      svg("polygon", { points: `${x(points[0].at)},${floor} ${line} ${x(points.at(-1).at)},${floor}`, class: "area" }), svg("polyline", { points: line, class: "curve" }));
  };
  return canvas(axis.width, floor + 17, label, timeTicks(run, 4, floor),
    [0, top / 2, top].map(v => [rule(axis.left, y(v), axis.right, y(v)), text(axis.left - 8, y(v) + 4, format(v), "end")]),
    Object.entries(paints).map(([field, paint]) => plot(field, paint)),
    budget && [svg("path", { d: `M${axis.left},${y(limit)}H${axis.right}`, class: "curve dashed broken" }), text(axis.left + 4, y(limit) + 12, "budget")]);
}
