// The page: its heading, the lists of passes and rewrites, and the built model.
const MARKS = { passed: "✓", unchecked: "?", failed: "✗", missed: "≈" };
const ROW = 26;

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
  function redraw(newItems = items) {
    items = newItems;
    sheet.style.height = `${items.length * ROW}px`;
    const first = Math.floor(box.scrollTop / ROW);
    const rows = items.slice(first, first + 30).map(makeRow);
    rows.forEach((row, n) => (row.style.top = `${(first + n) * ROW}px`));
    sheet.replaceChildren(...rows);
  }
  box.addEventListener("scroll", () => redraw());
  return redraw;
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
  $("coverage").textContent = data.coverage.map((line) => line.trim()).join("\n");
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
const passes = new Map(data.passes.map((pass) => [pass.name, pass])), speeds = new Map(data.speeds ?? []);
data.rewrites.forEach((rewrite, time) => (rewrite.time = time));
for (const miss of data.near_misses) miss.verdict = { status: "missed", detail: miss.reason };
const entries = [...data.rewrites, ...data.near_misses];

function showPasses() {
  const isIdle = (pass) => pass.stage === "built in" && !pass.matches && !pass.refused;
  const rows = data.passes.filter((pass) => !isIdle(pass) || pass.name === failed?.pass).map((pass) => {
    const own = data.rewrites.filter((rewrite) => rewrite.pass === pass.name);
    const time = pass.seconds ? `${(pass.seconds * 1000).toFixed(1)} ms` : "";
    const numbers = [pass.matches || own.length, pass.rewrites || own.length, pass.refused, time];
    const row = html("tr", pass === chosenPass ? "chosen" : "",
      ...[pass.name, pass.origin, pass.stage].map((text) => Object.assign(html("td", "", text), { title: text })),
      ...numbers.map((number) => html("td", "number", number)),
      html("td", "", ...tally(own).map(([status, n]) => html("span", status, `${n} ${status} `))),
      html("td", "", speeds.get(pass.name)?.replace(/;.*/, ")") ?? ""));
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
  const words = (r) => [r.pass, r.title, r.verdict.status, r.place, ...(r.before ?? []).map((box) => box[2])].join(" ");
  shownRewrites = entries.filter((r) =>
    (!chosenPass || r.pass === chosenPass.name) && (!wanted || words(r).toLowerCase().includes(wanted)));
  drawRewrites(shownRewrites);
  const isFusion = (r) => !passes.get(r.pass).origin.startsWith("ge-core");
  choose(shownRewrites.find((r) => r === failed) ?? shownRewrites.find(isFusion) ?? shownRewrites[0]);
}

/** Chooses a rewrite that the list may have filtered out. */
function reveal(rewrite) {
  [chosenPass, $("rewrite-filter").value] = [null, ""];
  showPasses();
  showRewrites();
  choose(rewrite);
  $("rewrite").scrollIntoView({ block: "nearest" });
}

function choose(rewrite) {
  chosenRewrite = rewrite;
  const box = $("rewrites"), top = Math.max(shownRewrites.indexOf(rewrite), 0) * ROW;
  if (top < box.scrollTop || top + ROW > box.scrollTop + box.clientHeight) box.scrollTop = top - 2 * ROW;
  drawRewrites();
  $("verdict").className = rewrite?.verdict.status ?? "quiet";
  $("walk").hidden = true;
  $("chosen").hidden = !rewrite;
  if (!rewrite) return void ($("verdict").textContent = "No rewrites or near misses.");
  const { pass, verdict, time, omitted, nodes } = rewrite, { source } = passes.get(pass);
  const more = omitted ? ` (${omitted} more places are not drawn)` : "";
  $("verdict").textContent = `${pass}: ${nodes ? verdict.detail : inWords(verdict)}${more}`;
  showFacts($("facts"), [
    ["Source", source && html("details", "", html("summary", "", `${source.file}:${source.line}`), html("pre", "", source.text))],
    ["Speed", speeds.get(pass) ?? (data.speeds ? "not timed" : "not timed; --time_passes times third-party passes")],
    ["Runs as", kernelsOf(nodes ?? rewrite.results).join("; ")]]);
  $("before-caption").textContent = nodes ? "The nodes that nearly fit, and their neighbours" : "Before";
  $("after").parentElement.hidden = Boolean(nodes);
  draw($("before"), nodes ? neighbourhood(nodes, time, "changed") : rewrite.before, (id) => walkTo(id, time));
  if (!nodes) draw($("after"), rewrite.after, (id) => walkTo(id, time + 1));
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
  const redraw = longList($("nodes"), (node) =>
    html("div", "row", ...node.map((text) => Object.assign(html("span", "", text), { title: text }))));
  $("node-filter").oninput = () => {
    const wanted = $("node-filter").value.toLowerCase();
    redraw(nodes.filter((node) => node.join(" ").toLowerCase().includes(wanted)));
  };
  redraw(nodes);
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
