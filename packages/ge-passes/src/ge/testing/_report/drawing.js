// Laying out and drawing a small graph. A box is [kind, title, name, details, operands, id], and an
// operand is [index of its box, port, shape].
const BOX = 22, STEP = 54, GAP = 12, LETTER = 6.9, SMALL_LETTER = 5.6;

function shortened(text, length) {
  return text.length > length ? `…${text.slice(1 - length)}` : text;
}

/** Layers from the results upwards. A long edge gets a waypoint in each layer that it crosses. */
function layOut(boxes) {
  const items = boxes.map(([kind, title, name, details, , id]) =>
    ({ kind, name, details, id, label: shortened(title, 26), layer: 0, pulls: [], shapes: new Set() }));
  const edges = boxes.flatMap((box, n) => box[4].map(([source, port, shape], place) =>
    ({ from: items[source], to: items[n], port, shape, place, of: box[4].length })));
  for (let round = 0, moved = true; moved && round < items.length; round++) {
    moved = false;
    for (const { from, to } of edges.toReversed()) {
      if (from.layer <= to.layer) [from.layer, moved] = [to.layer + 1, true];
    }
  }
  for (const edge of edges) if (edge.shape) edge.from.shapes.add(edge.shape);
  const layers = [];
  for (const item of items) {
    item.shape = shortened([...item.shapes].join(" | "), 44);
    item.width = item.label.length * LETTER + 16;
    item.room = Math.max(item.width, item.shape.length * SMALL_LETTER);
    (layers[item.layer] ??= []).push(item);
  }
  for (const edge of edges) {
    edge.offset = ((edge.place + 0.5) / edge.of - 0.5) * edge.to.width;
    edge.points = [];
    let below = { item: edge.to, offset: edge.offset };
    for (let layer = edge.to.layer + 1; layer < edge.from.layer; layer++) {
      const point = { layer, room: 0, pulls: [below] };
      (layers[layer] ??= []).push(point);
      edge.points.unshift(point);
      below = { item: point, offset: 0 };
    }
    edge.from.pulls.push(below);
  }
  layers.forEach((layer, number) => {
    for (const item of layer) {
      item.wish = item.pulls.reduce((sum, pull) => sum + pull.item.x + pull.offset, 0) / (item.pulls.length || 1);
      item.y = -number * STEP;
    }
    spread(layer.sort((a, b) => a.wish - b.wish));
  });
  return { items, edges };
}

/** Keeps the order, and moves each group of items that collide as little as it can. */
function spread(layer) {
  const groups = [];
  for (const item of layer) {
    let group = { items: [item], width: item.room + GAP, left: item.wish - (item.room + GAP) / 2 };
    while (groups.length && groups.at(-1).left + groups.at(-1).width > group.left) {
      const last = groups.pop(), [a, b] = [last.items.length, group.items.length];
      const left = (last.left * a + (group.left - last.width) * b) / (a + b);
      group = { items: [...last.items, ...group.items], width: last.width + group.width, left };
    }
    groups.push(group);
  }
  for (let { items, left } of groups) {
    for (const item of items) [item.x, left] = [left + (item.room + GAP) / 2, left + item.room + GAP];
  }
}

function edgePath({ from, to, offset, points }) {
  let [x, y] = [from.x, from.y + BOX / 2 + 12];
  let path = `M${x},${from.y + BOX / 2}V${y}`;
  for (const next of [...points, { x: to.x + offset, y: to.y, isLast: true }]) {
    const top = next.y - BOX / 2, middle = (y + top) / 2;
    path += `C${x},${middle} ${next.x},${middle} ${next.x},${top}`;
    [x, y] = [next.x, next.y + BOX / 2 + 12];
    if (!next.isLast) path += `V${y}`;
  }
  return path;
}

/** Draws all of `boxes` in `pane`. A click on a box gives its id to `onChoose`. */
function draw(pane, boxes, onChoose) {
  if (!boxes.length) return pane.replaceChildren(html("span", "quiet", "nothing"));
  const { items, edges } = layOut(boxes);
  const shapes = items.map(({ kind, label, name, details, shape, id, x, y, width }) => {
    const box = svg("g", { class: `box ${kind}`, tabindex: 0 }, svg("title", {}, `${name}\n${details}`),
      svg("rect", { x: x - width / 2, y: y - BOX / 2, width, height: BOX, rx: kind === "edge" ? 11 : 4 }),
      svg("text", { x, y }, label), svg("text", { class: "shape", x, y: y + BOX / 2 + 7 }, shape));
    box.onclick = () => onChoose(id);
    box.onkeydown = (event) => event.key === "Enter" && onChoose(id);
    return box;
  });
  const ports = edges.filter((edge) => edge.of > 1).map(({ to, offset, port }) =>
    svg("text", { class: "port", x: to.x + offset + 5, y: to.y - BOX / 2 - 5 }, port));
  const all = [...items, ...edges.flatMap((edge) => edge.points)];
  const left = Math.min(...all.map((item) => item.x - item.room / 2)) - GAP;
  const top = Math.min(...all.map((item) => item.y)) - BOX;
  const width = Math.max(...all.map((item) => item.x + item.room / 2)) + GAP - left, height = BOX - top;
  const picture = svg("svg", {}, ...edges.map((edge) => svg("path", { class: "link", d: edgePath(edge) })), ...shapes, ...ports);
  pane.style.height = `${Math.min(Math.max(height, 300), 900)}px`;
  pane.replaceChildren(picture);
  panAndZoom(pane, picture, { x: left + width / 2, y: top + height / 2, width, height });
}

function panAndZoom(pane, picture, whole) {
  let x, y, scale;
  function show() {
    const [width, height] = [pane.clientWidth / scale, pane.clientHeight / scale];
    picture.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  }
  function fit() {
    ({ x, y } = whole);
    scale = Math.min(1, pane.clientWidth / whole.width, pane.clientHeight / whole.height) || 1;
    show();
  }
  function zoom(factor, dx = 0, dy = 0) {
    const next = Math.min(Math.max(scale * factor, 0.02), 6);
    [x, y, scale] = [x + dx / scale - dx / next, y + dy / scale - dy / next, next];
    show();
  }
  picture.onwheel = (event) => {
    event.preventDefault();
    const { left, top, width, height } = picture.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - left - width / 2, event.clientY - top - height / 2);
  };
  picture.onpointermove = (event) => {
    if (!event.buttons) return;
    [x, y] = [x - event.movementX / scale, y - event.movementY / scale];
    show();
  };
  const actions = [["+", "Zoom in", () => zoom(1.4)], ["−", "Zoom out", () => zoom(1 / 1.4)], ["Fit", "Show all", fit]];
  pane.append(html("div", "tools", ...actions.map(([text, title, onclick]) =>
    Object.assign(html("button", "", text), { title, onclick }))));
  fit();
}
