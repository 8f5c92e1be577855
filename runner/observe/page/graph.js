// The graph of stages, laid out from the top down in ranks. Boxes take the even ranks, and an
// edge has a point in each rank that it crosses, of which one holds its label.

// links returns the edges between stages. One that starts or ends at a loop's variable, which
// no stage runs, is drawn from what first fills the variable, or to what reads it.
function links(run) {
  const home = new Map(run.stages.flatMap(s => s.steps.map(step => [step, s])));
  const nodes = new Map(run.nodes.map(n => [n.name, n]));
  const origin = name => home.get(name) ?? (nodes.get(name)?.inputs && origin(run.nodes[nodes.get(name).inputs[0]].name));
  const all = [];
  for (const stage of run.stages) {
    for (const edge of stage.edges) {
      const type = nodes.get(edge.from)?.type, from = origin(edge.from);
      const readers = run.stages.filter(s => s.steps.includes(edge.to) || s.edges.some(e => e.from === edge.to));
      const to = edge.feedback ? readers[0] : stage;
      const first = !home.has(edge.from) && nodes.get(edge.from)?.kind === "variable";
      if (to && (from !== to || edge.feedback)) all.push({ edge, type, from, to, first });
    }
    const head = nodes.get(stage.steps[0]);
    if (head?.kind === "variable" && head.inputs) {
      const from = run.nodes[head.inputs[0]];
      all.push({ edge: { from: from.name, to: head.name, partitioner: "initial value" }, type: from.type, from: origin(from.name), to: stage, first: true });
    }
  }
  return all;
}

function volume(edge) {
  if (edge.rows) return some(rows(edge.rows), edge.bytes && bytes(edge.bytes));
  return edge.savedBytes ? bytes(edge.savedBytes) + " not moved" : "";
}

function place(ranks) {
  const gap = 14;
  // Each pass puts a rank's items in the order of their neighbours, and as near them as they fit.
  // The later ones pull the points of a long edge into a line.
  for (let pass = 0; pass < 13; pass++) {
    for (const rank of pass % 2 ? [...ranks].reverse() : ranks) {
      for (const item of rank) {
        const near = pass > 3 ? item.line ?? [...item.above, ...item.below] : pass % 2 ? item.below : item.above;
        item.want = near.length ? sum(near.map(n => n.x)) / near.length : item.x;
      }
      rank.sort((a, b) => a.want - b.want);
      let edge = -Infinity;
      for (const item of rank) {
        item.x = Math.max(item.want, edge + item.w / 2);
        edge = item.x + item.w / 2 + gap;
      }
      const weight = item => item.line ? 1.5 : 1;
      const drift = sum(rank.map(item => weight(item) * (item.x - item.want))) / sum(rank.map(weight));
      for (const item of rank) item.x -= drift;
    }
  }
  const items = ranks.flat(), left = -most(items.map(item => item.w / 2 - item.x)) - 4;
  let y = 2;
  for (const rank of ranks) {
    const h = most(rank.map(item => item.h));
    for (const item of rank) Object.assign(item, { x: item.x - left, y: y + h / 2, reach: item.h ? h / 2 : h / 4 });
    y += h + 20;
  }
  return [Math.ceil(most(items.map(item => item.x + item.w / 2))) + 4, y - 16];
}

function stageBox(s, { x, y, w, h, lines }) {
  const paint = s.state === "failed" ? "broken" : s.state === "running" ? "data" : s.skewed ? "hot" : s.loop ? "looped" : "";
  const left = x - w / 2 + 10, top = y - h / 2;
  return svg("g", {}, svg("title", {}, s.labels.join("\n")), rect(x - w / 2, top, w, h, "box " + paint, "", 7),
    text(left, top + 17, `Stage ${s.id}`, "start", paint ? "tinted " + paint : "strong"),
    text(x + w / 2 - 10, top + 17, s.resumed ? "resumed" : s.state === "running" && s.done ? percent(s.done) :
      s.host ? `inside stage ${s.host}` : some(s.tasks.length && plural(s.tasks.length, "task"), s.loop && s.runs && "×" + s.runs), "end"),
    lines.map((line, i) => text(left, top + 34 + 15 * i, line, "start", "ink")));
}

function stepLines(steps) {
  const names = steps.map(step => step.replace(/ \([^()]*:\d+\)$/, "").replace(/^[^ ]*\/(?=.)/, "")), lines = [];
  for (const name of names.length > 6 ? [...names.slice(0, 3), "…", ...names.slice(-2)] : names) {
    if (lines.length && lines.at(-1).length + name.length < 21) lines.push(lines.pop() + " › " + name);
    else lines.push((lines.length ? "› " : "") + cut(name, 23));
  }
  return lines;
}

function graph(run) {
  const ranks = [], boxes = new Map(), all = links(run);
  const add = (rank, w, h) => {
    const item = { rank, w, h, x: 0, above: [], below: [] };
    while (ranks.length <= rank) ranks.push([]);
    ranks[rank].push(item);
    return item;
  };
  const forward = all.filter(l => l.from && !l.edge.feedback);
  const depth = new Map(run.stages.map(s => [s, 0]));
  for (const s of run.stages) depth.set(s, most(forward.filter(l => l.to === s).map(l => depth.get(l.from) + 2)));
  for (const s of run.stages) {
    // A source sits just above its first reader.
    const readers = forward.filter(l => l.from === s).map(l => depth.get(l.to) - 2), lines = stepLines(s.labels);
    const rank = depth.get(s) || !readers.length ? depth.get(s) : Math.min(...readers);
    boxes.set(s, Object.assign(add(rank + 2, 184, 29 + 15 * lines.length), { lines }));
  }
  const routes = all.map(link => {
    const { edge } = link, to = boxes.get(link.to), from = boxes.get(link.from);
    const up = from && from.rank >= to.rank, [top, bottom] = up ? [to, from] : [from, to];
    const lines = [some(edge.feedback && "feedback", edge.side && "side", edge.partitioner), edge.resultType,
      link.first ? "first round" : volume(edge), !from && "from " + cut(run.label(edge.from), 18)].filter(Boolean);
    const size = [most(lines.map(line => line.length)) * 7 + 8, 14 * lines.length + 2], path = top ? [top] : [];
    // An edge with no stage at its start, or the same at both ends, hangs above its reader.
    const label = add(top && top !== bottom ? top.rank + 1 : bottom.rank - 1, ...size);
    if (top === bottom) path.pop();
    path.push(label);
    for (let rank = label.rank + 1; rank < bottom.rank; rank++) path.push(add(rank, 4, 0));
    const line = path.filter(item => !item.lines);
    if (line.length > 1) for (const item of line) item.line = line;
    path.push(bottom);
    path.slice(1).forEach((item, i) => { item.above.push(path[i]); path[i].below.push(item); });
    return { link, path, label, lines, up: up && top !== bottom };
  });
  const [width, height] = place(ranks.filter(rank => rank.length));
  const port = (box, others, other) => box.x + ([...others].sort((a, b) => a.x - b.x).indexOf(other) - (others.length - 1) / 2) * Math.min(46, 160 / others.length);
  const largest = most(all.map(l => l.edge.bytes ?? 0)) || 1;
  const chart = canvas(width, height, "The graph of stages", routes.map(({ link, path, label, lines, up }) => {
    const { edge } = link, paint = edge.feedback ? "looped" : edge.rows ? "data" : "idle", ends = [];
    let d = "", px, py;
    path.forEach((item, i) => {
      const x = !item.lines ? item.x : i ? port(item, item.above, path[i - 1]) : port(item, item.below, path[1]);
      const y = i ? item.y - item.reach : item.y + item.h / 2 + (up ? 6 : 0);
      d += i ? `C${px},${(py + y) / 2} ${x},${(py + y) / 2} ${x},${y - 6}` : `M${x},${y}`;
      [px, py] = [x, i < path.length - 1 ? item.y + item.reach : item.y - item.h / 2 - (up ? 0 : 6)];
      d += `L${px},${py}`;
      ends.push([x, i ? py : y]);
    });
    const [ax, ay] = up ? ends[0] : ends.at(-1);
    return svg("g", { class: paint }, svg("title", {}, some(`${edge.from} → ${edge.to}`, link.type, edge.note)),
      svg("path", { d, class: edge.feedback || edge.side ? "curve dashed" : "curve", style: `stroke-width:${1.2 + 2.6 * Math.sqrt((edge.bytes ?? 0) / largest)}` }),
      svg("path", { d: `M${ax - 5},${ay}h10l-5,${up ? -6 : 6}z`, class: "arrow" }),
      rect(label.x - label.w / 2, label.y - label.h / 2, label.w, label.h, "label"),
      lines.map((line, i) => text(label.x, label.y - label.h / 2 + 12 + 14 * i, line, "middle", i ? "" : "strong")));
  }), run.stages.map(s => stageBox(s, boxes.get(s))));
  return chart;
}
