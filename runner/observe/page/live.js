// Keeping the page up to date, without losing what the reader has selected or scrolled to.

// patch makes the children of a shown element like those of a fresh one, and touches only what differs.
function patch(shown, fresh) {
  const selection = getSelection(), key = node => node.nodeName + (node.id ?? "");
  const wanted = [...fresh.childNodes], ids = new Set(wanted.map(node => node.id));
  for (const old of [...shown.children]) if (old.id && !ids.has(old.id)) old.remove();
  let old = shown.firstChild;
  for (const node of wanted) {
    while (old && key(old) !== key(node) && !old.id && !node.id) {
      const gone = old;
      old = old.nextSibling;
      gone.remove();
    }
    if (!old || key(old) !== key(node)) {
      shown.insertBefore(node, old);
      continue;
    }
    if (node.nodeType === Node.TEXT_NODE) {
      // A figure that is selected stands still.
      if (old.data !== node.data && (selection.isCollapsed || !selection.containsNode(old, true))) old.data = node.data;
    } else {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, node);
    }
    old = old.nextSibling;
  }
  while (old) {
    const gone = old;
    old = old.nextSibling;
    gone.remove();
  }
}

const underWay = run => run.state === "waiting" || run.state === "running";

// cutOff returns a run that was under way when the page last heard of it.
function cutOff(data, state) {
  const run = JSON.parse(data);
  for (const s of run.stages ?? []) if (s.state === "running") s.state = "unfinished";
  return { ...run, state };
}

function follow(data) {
  const first = JSON.parse(data), live = document.documentElement.dataset.live === "true";
  render(underWay(first) && !live ? cutOff(data, "unfinished") : first);
  if (!underWay(first) || !live) return;
  const events = new EventSource("?events");
  events.onmessage = message => {
    const run = JSON.parse(data = message.data);
    if (!underWay(run)) events.close();
    render(run);
  };
  events.onerror = () => render(cutOff(data, "contact lost"));
}
