// Elements and figures. All text enters the page as text nodes, never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const html = (tag, classes, ...children) => fill(document.createElement(tag), classes ? { class: classes } : {}, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
// A chart is never scaled, so that its text keeps its size.
const canvas = (width, height, label, ...children) => html("div", "scroll", svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, children));
const text = (x, y, words, anchor = "start", classes = "") => svg("text", { x, y, "text-anchor": anchor, class: classes }, words);
const rect = (x, y, width, height, classes, tip, rx = 0) => svg("rect", { x, y, width, height, rx, class: classes }, tip && svg("title", {}, tip));
const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, class: "rule" });
const figure = (title, note, chart) => html("figure", "", html("figcaption", "", title, " ", html("span", "", note)), chart);
const legend = (...keys) => html("p", "soft small", keys.filter(Boolean).map(([paint, name]) => [html("span", "key " + paint), name]));
const table = (head, rows) => html("div", "scroll", html("table", "",
  html("tr", "", head.map(name => html("th", "", name))), rows.map(row => html("tr", "", row.map(cell => html("td", "", cell))))));

const sum = values => values.reduce((a, b) => a + b, 0);
const most = values => values.reduce((a, b) => Math.max(a, b), 0);
const some = (...parts) => parts.filter(Boolean).join(" · ");
const cut = (words, n) => [...words].length > n ? [...words].slice(0, n - 1).join("") + "…" : words;
const exact = n => BigInt(n).toLocaleString("en");
const plural = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = part => part > 0 && part < 0.01 ? "under 1%" : Math.round(100 * part) + "%";

function scaled(n, base, units) {
  let unit = 0;
  for (; n >= base && unit < units.length - 1; unit++) n /= base;
  return Number(n.toFixed(n >= 100 ? 0 : n >= 10 ? 1 : 2)) + units[unit];
}
const count = n => scaled(n, 1000, ["", "k", "M", "G", "T"]);
const rows = n => count(n) + (n === 1 ? " row" : " rows");
const bytes = n => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const time = ns => ns >= 120e9 ? scaled(ns / 60e9, 60, [" min", " h"]) : scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
