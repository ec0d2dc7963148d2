// Walking the graph as it stood at one time, which counts the rewrites made so far.
const MOST_NEIGHBOURS = 40;
const versions = Map.groupBy(
  data.history.map(([id, from, until, kind, title, name, details, operands]) =>
    ({ id, from, until: until ?? Infinity, kind, title, name, details, operands })),
  (version) => version.id);
const readers = Map.groupBy(
  [...versions.values()].flat().flatMap((version) => version.operands.map(([source]) => ({ source, version }))),
  (use) => use.source);
const standsAt = (version, time) => version.from <= time && time < version.until;
const nodeAt = (id, time) => versions.get(id)?.find((version) => standsAt(version, time));

/** The boxes of the nodes `ids`, of what they read for two steps, and of what reads them. */
function neighbourhood(ids, time, kind) {
  const centre = ids.map((id) => nodeAt(id, time)).filter(Boolean);
  const above = (nodes) => nodes.flatMap((node) => node.operands.map(([id]) => nodeAt(id, time))).filter(Boolean);
  const below = centre.flatMap((node) => readers.get(node.id) ?? []).map((use) => use.version).filter((v) => standsAt(v, time));
  const near = [...above(centre), ...below, ...(ids.length > 1 ? [] : above([...above(centre), ...below]))];
  const nodes = [...new Set([...centre, ...near])].slice(0, centre.length + MOST_NEIGHBOURS);
  const places = new Map(nodes.map((node, place) => [node.id, place]));
  return nodes.map((node) => [
    centre.includes(node) ? kind : node.kind, node.title, node.name, node.details,
    node.operands.filter(([id]) => places.has(id)).map(([id, ...rest]) => [places.get(id), ...rest]), node.id]);
}

/** In words, the kernels that compute these nodes, or what later rewrites put in their place. */
function kernelsOf(ids) {
  if (!data.model) return [];
  const names = new Set(), pending = new Set(ids);
  for (const id of pending) {
    const last = versions.get(id)?.at(-1);
    if (last?.until === Infinity) names.add(last.name);
    else for (const heir of data.rewrites[last?.until - 1]?.results ?? []) pending.add(heir);
  }
  const { timeline, nodes, host_reasons } = data.model;
  const types = new Map(nodes.map(([name, type]) => [name, type]));
  const native = timeline.flatMap(([, members], n) => members.some((name) => names.has(name))
    ? [`kernel ${n + 1} of ${timeline.length} (${members.map((name) => types.get(name) ?? name).join(" + ")})`] : []);
  const hosted = host_reasons.filter(([name]) => names.has(name)).map(([name, why]) => `${types.get(name)} on the host: ${why}`);
  const found = [...hosted, ...native];
  return found.length ? found : ["no kernel of its own: a view, a constant, or gone"];
}

function walkTo(id, time) {
  const node = nodeAt(id, time);
  if (!node) return;
  $("walk").hidden = false;
  const link = (rewrite) => Object.assign(html("button", "", `${rewrite.pass}: ${rewrite.title}`), { onclick: () => reveal(rewrite) });
  const all = versions.get(id), [maker, remover] = [all[0].from, all.at(-1).until].map((t) => data.rewrites[t - 1]);
  showFacts($("node-facts"), [
    ["Node", `${node.name} (${node.title})`], ["Details", node.details],
    ["Graph", time ? `after ${time} of ${data.rewrites.length} rewrites` : "before any rewrite"],
    ["Made by", maker && link(maker)], ["Replaced by", remover && link(remover)],
    ["Runs as", kernelsOf([id]).join("\n")]]);
  draw($("around"), neighbourhood([id], time, "focus"), (next) => walkTo(next, time));
  $("walk").scrollIntoView({ block: "nearest" });
}
