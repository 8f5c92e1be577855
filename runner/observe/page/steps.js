// Each step's rows and time, and what stands out among them.

function slowest(run) {
  const total = sum(run.steps.map(s => s.time)), s = run.steps.find(s => s.time === most(run.steps.map(s => s.time)));
  if (!total) return null;
  const count = s.in || s.out, stages = run.stream ? [] : run.stages.filter(stage => !stage.host);
  const stage = stages.find(stage => stage.time === most(stages.map(stage => stage.time)));
  return fill(section("slowest", ["Slowest step: ", html("mark", "", s.label)],
    html("p", "soft", `Its tasks took ${time(s.time)} together, which is ${percent(s.time / total)} of the time in all steps`, count && `, or ${time(s.time / count)} for each row`,
      `. Its CPU time was ${time(s.cpu)}`, s.cpu < s.time / 2 && s.time > 50e6 && ", so it mostly waited: for a file, a service, a lock or a free core", ".",
      stages.length > 1 && stage.time && !underWay(run) && ` The slowest stage is ${stage.id}, with ${percent(Math.min(stage.time / run.elapsed, 1))} of the run.`)),
  { class: "finding" }, []);
}

// The table below has them all.
const maxWarnings = 3;

function warnings(run) {
  const odd = run.steps.filter(s => s.warning);
  return odd.length && fill(section("warnings", odd.length === 1 ? "A step to look at" : `${odd.length} steps to look at`,
    odd.slice(0, maxWarnings).map(s => html("p", "", html("mark", "", s.label), ` ${s.warning}.`))), { class: "finding" }, []);
}

function steps(run) {
  const total = sum(run.steps.map(s => s.time)), resumed = new Set(run.stages.filter(s => s.resumed).map(s => s.id));
  const share = s => html("div", "share", fill(html("span", ""), { style: `width:${Math.round(160 * s.time / total)}px` }, []), s.time && percent(s.time / total));
  return total && section("steps", "Steps", table(["Step", "Stage", "Rows in", "Rows out", "Time", "CPU", "Share of the time"], run.steps.map(s => [
    [s.label, s.warning && html("mark", "", " " + s.warning.split(":")[0])], String(s.stage),
    ...resumed.has(s.stage) ? ["", "", "", "", "resumed"] : [
      ["source", "stream"].includes(s.kind) ? "" : exact(s.in), ["sink", "collect"].includes(s.kind) ? "" : exact(s.out), time(s.time), time(s.cpu), share(s),
    ]])));
}
