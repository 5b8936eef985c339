// The reader's settings, which the address holds, and the controls that change them.

const MATCHES = 8;
const byId = (id) => document.getElementById(id);
const methods = [...new Map(data.runs.map((run) => [run.method, run])).values()];
const lambdas = [...new Set(data.runs.map((run) => run.lambda))].filter(Boolean).sort((one, other) => one - other);
const searchable = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const titles = items.titles.map(searchable);
const state = {};
let addressTimer;

// A file that lacks some pairs has exact totals only at the sliders' stops.
function settingFrom(text, stops, start, most) {
  const value = Number.parseFloat(text);
  if (!Number.isFinite(value)) return start;
  return data.totals ? nearestOf(stops, value) : Math.min(Math.max(value, 0), most);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pick = (name, options, start) => options.find((option) => String(option) === given.get(name)) ?? start;
  Object.assign(state, {
    screen: pick("screen", Object.keys(SCREENS), "pair"),
    alpha: settingFrom(given.get("alpha"), data.alphas, data.start.alpha, data.alphas.at(-1)),
    beta: settingFrom(given.get("beta"), data.betas, data.start.beta, 1),
    method: pick("method", methods.map((run) => run.method), methods[0]?.method),
    lambda: pick("lambda", lambdas, 1),
    pair: data.start.pair,
    item: pairs.less[data.start.pair],
  });
  const item = items.ids.indexOf(given.get("item"));
  if (item >= 0) {
    const named = pairsOf(item).find((pair) => items.ids[otherIn(pair, item)] === given.get("other"));
    Object.assign(state, { item, pair: named ?? pairFor(item) });
  }
  show();
  byId("complaint").textContent = given.has("item") && item < 0 ? words.unknown_item : "";
}

function writeAddress() {
  const { screen, alpha, beta, method, lambda } = state;
  const given = new URLSearchParams({ screen, alpha, beta, item: items.ids[state.item] });
  if (state.pair >= 0) given.set("other", items.ids[otherIn(state.pair, state.item)]);
  if (method) Object.entries({ method, lambda }).forEach(([name, value]) => given.set(name, value));
  history.replaceState(null, "", `#${given}`);
}

function change(settings) {
  Object.assign(state, settings);
  byId("complaint").textContent = "";
  show();
  // Safari refuses more than a few changes of address a second.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 150);
}

// Its widest gap within α, else its nearest look-alike.
function pairFor(item) {
  const own = pairsOf(item);
  const width = (pair) => (pairs.distance[pair] <= state.alpha ? highOf(pair) - lowOf(pair) : -1);
  return own.reduce((best, pair) => (width(pair) > width(best) ? pair : best), own[0] ?? -1);
}

const followItem = (item) => change({ item, pair: pairFor(item) });
const followPair = (pair) => change({ pair, item: pairs.less[pair] });

function showSlider(name, stops, text) {
  const slider = byId(name);
  slider.max = stops.length - 1;
  slider.value = stops.length ? stops.indexOf(nearestOf(stops, state[name])) : 0;
  slider.disabled = stops.length < 2;
  slider.setAttribute("aria-valuetext", text);
  slider.oninput = () => change({ [name]: stops[slider.value] });
  byId(`${name}-value`).textContent = text;
}

function showControls() {
  showSlider("alpha", data.alphas, rounded(state.alpha));
  showSlider("beta", data.betas, percent(state.beta));
  const hasLambda = data.runs.some((run) => run.method === state.method && run.lambda);
  showSlider("lambda", hasLambda ? lambdas : [], hasLambda ? String(state.lambda) : "–");
  for (const button of document.querySelectorAll("[data-screen]")) {
    button.setAttribute("aria-pressed", button.dataset.screen === state.screen);
    byId(button.dataset.screen).hidden = button.dataset.screen !== state.screen;
  }
  for (const button of byId("methods").children) button.setAttribute("aria-pressed", button.value === state.method);
  byId("fix-controls").hidden = !data.runs.length;
  byId("next").hidden = !SCREENS[state.screen];
}

function show() {
  showControls();
  if (!SCREENS[state.screen]) return;
  const focused = document.activeElement.id;
  const section = byId(state.screen);
  const { sentence, picture, beneath, draw } = SCREENS[state.screen](totalsAt(state.alpha, state.beta));
  section.querySelector("h2").textContent = sentence;
  section.querySelector(".picture").replaceChildren(...picture);
  section.querySelector(".beneath").replaceChildren(...beneath);
  draw?.();
  // A button that was drawn anew keeps the keyboard's place.
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

function showMatches() {
  const typed = byId("search").value.trim();
  const wanted = searchable(typed).split(/\s+/);
  const fits = (item) => items.ids[item] === typed || wanted.every((word) => titles[item].includes(word));
  const found = typed ? [...titles.keys()].filter(fits) : [];
  found.sort((one, other) => items.reach[other] - items.reach[one]);
  function pick(item) {
    byId("search").value = "";
    byId("search").focus();
    showMatches();
    followItem(item);
  }
  const buttons = found.slice(0, MATCHES).map((item) => element("button", { onclick: () => pick(item) }, items.titles[item]));
  byId("matches").replaceChildren(...buttons, aside(typed && !found.length ? words.no_match : ""));
}

for (const button of document.querySelectorAll("[data-screen]")) {
  button.onclick = () => change({ screen: button.dataset.screen });
}
for (const { method, label, colour } of methods) {
  const swatch = element("span", { class: "swatch", style: `background:${colour}` });
  byId("methods").append(element("button", { value: method, onclick: () => change({ method }) }, swatch, label));
}
byId("next").onclick = () => {
  const names = Object.keys(SCREENS);
  change({ screen: names[names.indexOf(state.screen) + 1] });
  scrollTo(0, 0);
};
byId("search").oninput = showMatches;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") byId("matches").querySelector("button")?.click();
};
addEventListener("hashchange", readAddress);
addEventListener("resize", () => state.screen === "map" && show());
readAddress();
