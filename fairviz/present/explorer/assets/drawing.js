// The pictures. A title only ever becomes a text node, so it stays text.

const BLUE = "#0072b2", ORANGE = "#d55e00", GREY = "#9aa3b0", GREEN = "#009e73";
const FAMILIES = 60;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: value < 10 ? 1 : 0 });
const rounded = (value) => String(Number(value.toPrecision(3)));
const short = (title, length = 60) => (title.length > length ? `${title.slice(0, length - 1)}…` : title);
const say = (template, values) => template.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
const shown = (reach) => say(words.shown[reach === 0 || reach === 1 ? reach : 2], { n: number(reach) });

// Never rounds a share that is short of all, or more than none, to all or none.
function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share >= 0.995 && share < 1) return ">99%";
  return `${Math.round(100 * share)}%`;
}

function bar(title, reach, most, colour, fairAt) {
  const width = (value) => `${(100 * value) / (most || 1)}%`;
  const track = element("div", { class: "track" }, element("div", { style: `width:${width(reach)};background:${colour}` }));
  if (fairAt) track.append(element("div", { class: "fair-line", style: `left:${width(fairAt)}` }));
  return element("div", { class: "bar-row" }, title, ": ", element("b", {}, number(reach)), track);
}

function key(entries) {
  const swatch = (colour) => element("span", { class: "swatch", style: `background:${colour}` });
  return element("div", { class: "key" }, ...entries.map(([colour, text]) => element("span", {}, swatch(colour), text)));
}

function largestFamilies(clusters) {
  const sizes = new Map();
  for (const cluster of clusters) sizes.set(cluster, (sizes.get(cluster) ?? 0) + 1);
  const families = [...sizes].filter(([, size]) => size > 1).sort((one, other) => other[1] - one[1]);
  return families.slice(0, FAMILIES).map(([cluster]) => cluster);
}

function scaleOf(values, length) {
  const least = values.reduce((one, other) => Math.min(one, other));
  const most = values.reduce((one, other) => Math.max(one, other));
  return (value) => 14 + ((length - 28) * (value - least)) / (most - least || 1);
}

// Returns a function from a place on the canvas to the nearest item.
function drawMap(canvas, clusters, families, followed) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const xs = items.x.map(scaleOf(items.x, width));
  const ys = items.y.map(scaleOf(items.y, height));
  const size = xs.length > 500 ? 2 : 8;
  pen.fillStyle = "#c9ced6";
  xs.forEach((x, item) => pen.fillRect(x - size / 2, ys[item] - size / 2, size, size));
  const colours = new Map(families.map((cluster, place) => [cluster, `hsl(${(place * 137.5) % 360} 65% 45%)`]));
  clusters.forEach((cluster, item) => {
    if (!colours.has(cluster)) return;
    pen.fillStyle = colours.get(cluster);
    pen.fillRect(xs[item] - size, ys[item] - size, 2 * size, 2 * size);
  });
  pen.font = "600 13px system-ui, sans-serif";
  pen.fillStyle = "#1f2430";
  [...followed].sort((one, other) => ys[one] - ys[other]).forEach((item, place) => {
    const title = short(items.titles[item], 40);
    const length = pen.measureText(title).width;
    const x = Math.max(Math.min(xs[item] + 10, width - length - 4), 4);
    const y = Math.max(Math.min(ys[item] + (place ? 24 : -13), height - 5), 14);
    Object.assign(pen, { strokeStyle: "#1f2430", lineWidth: 2 });
    pen.beginPath();
    pen.arc(xs[item], ys[item], size + 6, 0, 2 * Math.PI);
    pen.stroke();
    Object.assign(pen, { strokeStyle: "white", lineWidth: 4, lineJoin: "round" });
    pen.strokeText(title, x, y);
    pen.fillText(title, x, y);
  });
  return (x, y) => {
    const away = (item) => Math.hypot(xs[item] - x, ys[item] - y);
    return xs.reduce((best, _, item) => (away(item) < away(best) ? item : best), 0);
  };
}

function heatmap(members, alpha, beta, onPick) {
  const places = new Map(members.map((item, place) => [item, place]));
  const cells = members.map(() => members.map(() => element("td", {})));
  const nPairs = countWithin(alpha);
  for (let pair = 0; pair < nPairs; pair++) {
    const one = places.get(pairs.more[pair]);
    const other = places.get(pairs.less[pair]);
    if (one === undefined || other === undefined) continue;
    const isUnfair = shortfallOf(pair, beta) > 0;
    const tone = isUnfair ? "213 94 0" : "0 114 178";
    const titles = { more: items.titles[pairs.more[pair]], less: items.titles[pairs.less[pair]] };
    const attributes = {
      style: `background:rgb(${tone} / ${0.15 + 0.7 * gapOf(pair)});cursor:pointer`,
      title: say(words.cell, { ...titles, gap: percent(gapOf(pair)) }),
      onclick: () => onPick(pair),
    };
    for (const cell of [cells[one][other], cells[other][one]]) filled(cell, attributes, isUnfair ? ["×"] : []);
  }
  const head = element("tr", {}, element("th", {}), ...members.map((_, place) => element("td", {}, place + 1)));
  const rows = members.map((item, place) =>
    element("tr", {}, element("th", { scope: "row" }, `${place + 1} ${items.titles[item]}`), ...cells[place]),
  );
  return element("table", {}, head, ...rows);
}

function axisOf(values, from, to) {
  const least = Math.min(0, ...values);
  const most = Math.max(0.01, ...values);
  const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 50].find((each) => (most - least) / each <= 5) ?? 1000;
  const first = Math.floor(least / step);
  const ticks = Array.from({ length: Math.ceil(most / step) - first + 1 }, (_, place) => (first + place) * step);
  return { ticks, at: (value) => from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]) };
}

function tradeOff(runs, chosen, benefit, onPick) {
  const x = axisOf(runs.map((run) => run.cost ?? 0), 55, 400);
  const y = axisOf(runs.map((run) => run[benefit] ?? 0), 215, 30);
  const tick = (value) => `${rounded(100 * value)}%`;
  const text = (words, left, top, anchor) => shape("text", { x: left, y: top, "text-anchor": anchor }, words);
  const rule = (ends, value) => shape("line", { ...ends, stroke: value ? "#e3e6eb" : "#5b6472" });
  const parts = [text(`↑ ${words.benefits[benefit]}`, 4, 14, "start"), text(`${words.cost} →`, 400, 254, "end")];
  for (const value of x.ticks) {
    parts.push(rule({ x1: x.at(value), x2: x.at(value), y1: 30, y2: 215 }, value), text(tick(value), x.at(value), 233, "middle"));
  }
  for (const value of y.ticks) {
    parts.push(rule({ y1: y.at(value), y2: y.at(value), x1: 55, x2: 400 }, value), text(tick(value), 48, y.at(value) + 4, "end"));
  }
  for (const run of [...runs.filter((each) => each !== chosen), chosen]) {
    const look = run === chosen ? { r: 10, stroke: "#1f2430", "stroke-width": 3 } : { r: 6, cursor: "pointer" };
    const place = { cx: x.at(run.cost ?? 0), cy: y.at(run[benefit] ?? 0) };
    parts.push(shape("circle", { ...place, ...look, fill: run.colour, onclick: () => onPick(run) }, shape("title", {}, run.sentence)));
  }
  return shape("svg", { viewBox: "0 0 420 260", role: "img", "aria-label": chosen.sentence }, ...parts);
}
