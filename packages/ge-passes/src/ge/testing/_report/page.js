"use strict";
// Every name from the model reaches the page as a text node, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const MARKS = { passed: "✓", unchecked: "?", failed: "✗" };
const ROW = 26;

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(count || 1) / 10), 3);
  return `${(count / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function tally(rewrites) {
  const counts = { passed: 0, unchecked: 0, failed: 0 };
  for (const rewrite of rewrites) counts[rewrite.verdict.status]++;
  return Object.entries(counts).filter(([, count]) => count);
}

/** A list that holds only the rows in view. Gives a function that draws it with some items. */
function longList(box, makeRow) {
  const sheet = box.appendChild(html("div", ""));
  let items = [];
  function draw(newItems = items) {
    items = newItems;
    sheet.style.height = `${items.length * ROW}px`;
    const first = Math.floor(box.scrollTop / ROW);
    const rows = items.slice(first, first + 20).map(makeRow);
    rows.forEach((row, n) => (row.style.top = `${(first + n) * ROW}px`));
    sheet.replaceChildren(...rows);
  }
  box.addEventListener("scroll", () => draw());
  return draw;
}

// The heading

function showHeading() {
  document.title = `${data.source}: compilation report`;
  $("source").textContent = data.source;
  const [before, after] = data.operators.map((c) => c && Object.values(c).reduce((a, b) => a + b, 0));
  const figures = [after === null ? `${before} operators` : `${before} → ${after} operators`];
  if (data.model) {
    const { engines, weight_bytes, arena_bytes } = data.model;
    figures.push(...Object.entries(engines).map(([name, count]) => `${count} on ${name}`));
    figures.push(`${bytes(weight_bytes)} of weights`, `${bytes(arena_bytes)} arena`);
  }
  $("figures").textContent = figures.join("  ·  ");
  [$("outcome").className, $("outcome").textContent] = outcome();
}

function outcome() {
  if (data.failure) return ["failed", data.failure];
  if (!data.verified) return ["unchecked", "Not verified. Add --verify to check each rewrite."];
  const counts = tally(data.rewrites), ending = data.ending;
  const lines = [`Rewrites: ${counts.map(([status, n]) => `${n} ${status}`).join(", ") || "none"}.`];
  if (ending) lines.push(`Built model against the source graph: ${inWords(ending)}.`);
  for (const line of ending?.unchecked ?? []) lines.push(`Unchecked: ${line}.`);
  const whole = ending?.status === "passed" && !ending.unchecked.length;
  return [whole && counts.every(([s]) => s === "passed") ? "passed" : "unchecked", lines.join(" ")];
}

function inWords({ status, detail, error }) {
  const size = status === "passed" ? `largest error ${error ? error.toExponential(1) : 0}` : "";
  return [status, size, detail].filter(Boolean).join(", ");
}

// Passes and rewrites

let chosenPass = null, chosenRewrite = null, shownRewrites = [];

function showPasses() {
  const isIdle = (pass) => pass.stage === "built in" && !pass.matches && !pass.refused;
  const rows = data.passes.filter((pass) => !isIdle(pass) || pass.name === failed?.pass).map((pass) => {
    const own = data.rewrites.filter((rewrite) => rewrite.pass === pass.name);
    const time = pass.seconds ? `${(pass.seconds * 1000).toFixed(1)} ms` : "";
    const numbers = [pass.matches || own.length, pass.rewrites || own.length, pass.refused, time];
    const row = html("tr", pass === chosenPass ? "chosen" : "",
      ...[pass.name, pass.origin, pass.stage].map((text) => Object.assign(html("td", "", text), { title: text })),
      ...numbers.map((number) => html("td", "number", number)),
      html("td", "", ...tally(own).map(([status, n]) => html("span", status, `${n} ${status} `))));
    row.tabIndex = 0;
    row.onkeydown = (event) => event.key === "Enter" && row.click();
    row.onclick = () => {
      chosenPass = pass === chosenPass ? null : pass;
      showPasses();
      showRewrites();
    };
    return row;
  });
  $("passes").replaceChildren(...rows);
  const idle = data.passes.filter(isIdle).map((pass) => pass.name);
  $("idle").textContent = idle.length ? `Nothing to do for ${idle.join(", ")}.` : "";
}

const drawRewrites = longList($("rewrites"), (rewrite) => {
  const status = rewrite.verdict.status;
  const row = html("div", rewrite === chosenRewrite ? "row chosen" : "row",
    html("span", status, MARKS[status]), html("span", "", rewrite.title), html("span", "", rewrite.place));
  row.title = `${rewrite.pass}: ${rewrite.title} at ${rewrite.place}`;
  row.onclick = () => choose(rewrite);
  return row;
});

function showRewrites() {
  const wanted = $("rewrite-filter").value.toLowerCase();
  const words = (r) => [r.pass, r.title, r.verdict.status, ...r.before.map((box) => box[2])].join(" ");
  shownRewrites = data.rewrites.filter((r) =>
    (!chosenPass || r.pass === chosenPass.name) && (!wanted || words(r).toLowerCase().includes(wanted)));
  drawRewrites(shownRewrites);
  const stages = new Map(data.passes.map((pass) => [pass.name, pass]));
  const isFusion = (r) => !stages.get(r.pass).origin.startsWith("ge-core");
  choose(shownRewrites.find((r) => r === failed) ?? shownRewrites.find(isFusion) ?? shownRewrites[0]);
  const refusals = chosenPass?.refusals ?? [], more = (chosenPass?.refused ?? 0) - refusals.length;
  $("refusals").replaceChildren(
    ...refusals.map((line) => html("li", "", line)),
    ...(more ? [html("li", "quiet", `and ${more} more; --explain lists them all`)] : []));
}

function choose(rewrite) {
  chosenRewrite = rewrite;
  const box = $("rewrites"), top = Math.max(shownRewrites.indexOf(rewrite), 0) * ROW;
  if (top < box.scrollTop || top + ROW > box.scrollTop + box.clientHeight) box.scrollTop = top - 2 * ROW;
  drawRewrites();
  $("verdict").className = rewrite?.verdict.status ?? "quiet";
  const omitted = rewrite?.omitted ? ` (${rewrite.omitted} nodes are not drawn)` : "";
  $("verdict").textContent = rewrite ? `${rewrite.pass}: ${inWords(rewrite.verdict)}${omitted}` : "No rewrites.";
  for (const side of ["before", "after"]) $(side).replaceChildren(rewrite ? drawing(rewrite[side]) : "");
}

/** Boxes in layers, each as low as its readers allow and as near as it can be to above them. */
function layOut(boxes) {
  const items = boxes.map(([kind, title, name, details, sources]) => {
    const label = title.length > 26 ? `…${title.slice(-25)}` : title;
    return { kind, label, tip: `${name}\n${details}`, sources, width: label.length * 6.9 + 16, layer: 0, readers: [] };
  });
  for (const item of items.toReversed()) {
    for (const source of item.sources.map((n) => items[n])) {
      source.layer = Math.max(source.layer, item.layer + 1);
      source.readers.push(item);
    }
  }
  const layers = [];
  for (const item of items) (layers[item.layer] ??= []).push(item);
  for (const layer of layers) {
    for (const item of layer) {
      const nearest = item.readers.filter((reader) => reader.layer === item.layer - 1);
      item.wish = nearest.reduce((sum, reader) => sum + reader.x, 0) / (nearest.length || 1);
      item.isAside = item.kind === "constant" && layer.length > 1;
    }
    layer.sort((a, b) => a.wish - b.wish || a.isAside - b.isAside);
    let edge = -Infinity;
    for (const item of layer) {
      item.x = Math.max(item.wish, edge + item.width / 2);
      edge = item.x + item.width / 2 + 10;
    }
    const anchors = layer.some((item) => !item.isAside) ? layer.filter((item) => !item.isAside) : layer;
    const drift = anchors.reduce((sum, item) => sum + item.x - item.wish, 0) / anchors.length;
    for (const item of layer) item.x -= drift;
  }
  const step = layers.length > 8 ? 34 : 46;
  for (const item of items) item.y = (layers.length - 1 - item.layer) * step + 12;
  return items;
}

function drawing(boxes) {
  if (!boxes.length) return html("span", "quiet", "nothing");
  const items = layOut(boxes), links = [];
  let left = Math.min(...items.map((item) => item.x - item.width / 2)) - 2;
  for (const item of items) {
    for (const source of item.sources.map((n) => items[n])) {
      const [from, to] = [source.y + 11, item.y - 11], half = (to - from) / 2;
      // A link that skips layers bows out to the left, past the boxes between.
      const bow = source.layer - item.layer > 1 ? 60 + 8 * (source.layer - item.layer) : 0;
      const pull = bow ? half / 3 : half;
      left = Math.min(left, Math.min(source.x, item.x) - bow * 0.8);
      const curve = `C${source.x - bow},${from + pull} ${item.x - bow},${to - pull} ${item.x},${to}`;
      links.push(svg("path", { class: "link", d: `M${source.x},${from} ${curve}` }));
    }
  }
  const shapes = items.map(({ kind, label, tip, x, y, width }) =>
    svg("g", { class: kind }, svg("title", {}, tip),
      svg("rect", { x: x - width / 2, y: y - 11, width, height: 22, rx: kind === "edge" ? 11 : 4 }),
      svg("text", { x, y }, label)));
  const width = Math.max(...items.map((item) => item.x + item.width / 2)) + 2 - left;
  const height = Math.max(...items.map((item) => item.y)) + 13;
  const room = $("before"), scale = Math.max(0.7, Math.min(1, room.clientWidth / width, 350 / height));
  const size = { width: width * scale, height: height * scale, viewBox: `${left} 0 ${width} ${height}` };
  return svg("svg", size, ...links, ...shapes);
}

// The built model

function showArena({ timeline, arena_bytes }) {
  if (!timeline.length) {
    $("arena-note").textContent = "none: no native engine runs this model";
    return;
  }
  const peak = timeline.reduce((most, [live]) => Math.max(most, live), 0), top = Math.max(peak, arena_bytes, 1);
  const steps = timeline.map(([live], n) => `V${100 - (98 * live) / top}H${n + 1}`).join("");
  const limit = 100 - (98 * arena_bytes) / top;
  const chart = svg("svg", { viewBox: `0 0 ${timeline.length} 100`, preserveAspectRatio: "none" },
    svg("path", { class: "live", d: `M0,100${steps}V100Z` }),
    svg("line", { class: "limit", x1: 0, x2: timeline.length, y1: limit, y2: limit }));
  const summary = `live bytes at each of ${timeline.length} kernels: at most ${bytes(peak)}, ` +
    `in an arena of ${bytes(arena_bytes)} (dashed)`;
  (chart.onmouseleave = () => ($("arena-note").textContent = summary))();
  chart.onmousemove = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    const n = Math.max(0, Math.min(Math.floor(((event.clientX - left) / width) * timeline.length), timeline.length - 1));
    $("arena-note").textContent = `kernel ${n + 1}: ${bytes(timeline[n][0])} live at ${timeline[n][1].at(-1) ?? "a copy"}`;
  };
  $("arena").append(chart);
}

function showNodes({ nodes }) {
  const draw = longList($("nodes"), (node) =>
    html("div", "row", ...node.map((text) => Object.assign(html("span", "", text), { title: text }))));
  $("node-filter").oninput = () => {
    const wanted = $("node-filter").value.toLowerCase();
    draw(nodes.filter((node) => node.join(" ").toLowerCase().includes(wanted)));
  };
  draw(nodes);
}

const failed = data.rewrites.find((rewrite) => rewrite.verdict.status === "failed");
$("rewrite-filter").oninput = showRewrites;
$("rewrites").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(shownRewrites[shownRewrites.indexOf(chosenRewrite) + step] ?? chosenRewrite);
};
showHeading();
showPasses();
showRewrites();
if (data.model) {
  showArena(data.model);
  showNodes(data.model);
} else {
  for (const section of document.querySelectorAll(".built")) section.hidden = true;
}
document.body.dataset.drawnAfterMs = Math.round(performance.now());
