// The five screens. Each gives one sentence, one picture and what stands beneath it.

const HEATMAP_ITEMS = 12, PAIRS_LISTED = 6;
const paragraph = (text) => element("p", {}, text);
const aside = (text) => element("p", { class: "quiet" }, text);

const followedItems = () => (state.pair < 0 ? [state.item] : [pairs.more[state.pair], pairs.less[state.pair]]);
const isAlike = () => state.pair >= 0 && pairs.distance[state.pair] <= state.alpha;

// Long titles often differ only at their ends, so both are cut late.
function sentenceOf(pair, length = 90) {
  return say(pairs.distance[pair] <= state.alpha ? words.pair : words.pair_apart, {
    more: short(items.titles[pairs.more[pair]], length),
    less: short(items.titles[pairs.less[pair]], length),
    high: shown(highOf(pair)),
    low: shown(lowOf(pair)),
  });
}

function followedSentence() {
  if (state.pair >= 0) return sentenceOf(state.pair);
  return say(words.alone, { more: short(items.titles[state.item]), high: shown(items.reach[state.item]) });
}

function ruling() {
  if (!isAlike()) return "";
  let template = words.fair;
  if (lackOf(state.pair, state.beta)) template = shortfallOf(state.pair, state.beta) ? words.unfair : words.excused;
  return say(template, { gap: percent(gapOf(state.pair)), beta: percent(state.beta) });
}

function pairScreen() {
  const { pair } = state;
  const [more, less] = followedItems().map((item) => items.titles[item]);
  if (pair < 0) {
    const reach = items.reach[state.item];
    return { sentence: followedSentence(), picture: [bar(more, reach, reach, BLUE)], beneath: [aside(words.reach)] };
  }
  const fairAt = isAlike() ? (1 - state.beta) * meritInForce(pair) * highOf(pair) : 0;
  const isUnfair = isAlike() && shortfallOf(pair, state.beta);
  const picture = [
    bar(more, highOf(pair), highOf(pair), BLUE),
    bar(less, lowOf(pair), highOf(pair), isUnfair ? ORANGE : BLUE, fairAt),
    aside(fairAt ? `┊ ${words.fair_line} ${number(fairAt)}` : ""),
  ];
  return { sentence: followedSentence(), picture, beneath: [paragraph(ruling()), aside(words.reach)] };
}

function mapScreen(totals) {
  const clusters = items.clusters[Math.max(data.alphas.findLastIndex((alpha) => alpha <= state.alpha), 0)];
  const families = state.alpha < data.alphas[0] ? [] : largestFamilies(clusters);
  const caption = say(words.map_key, { families: families.length });
  const canvas = element("canvas", { role: "img", "aria-label": caption });
  function draw() {
    const itemAt = drawMap(canvas, clusters, families, followedItems());
    canvas.onclick = (event) => followItem(itemAt(event.offsetX, event.offsetY));
  }
  const sentence = totals.pairs ? say(words.map, { pairs: number(totals.pairs) }) : words.no_pairs;
  return { sentence, picture: [canvas], beneath: [paragraph(followedSentence()), aside(caption)], draw };
}

function gapsScreen(totals) {
  if (!totals.pairs) return { sentence: words.no_pairs, picture: [], beneath: [] };
  const [first] = followedItems();
  const near = pairsOf(first).filter((pair) => pairs.distance[pair] <= state.alpha);
  const members = [...new Set([...followedItems(), ...near.map((pair) => otherIn(pair, first))])].slice(0, HEATMAP_ITEMS);
  const buttons = widest(state.alpha, (pair) => shortfallOf(pair, state.beta), PAIRS_LISTED).map((pair) =>
    element("button", { id: `pair-${pair}`, "aria-pressed": pair === state.pair, onclick: () => followPair(pair) }, sentenceOf(pair, 50)),
  );
  const caption = aside(say(words.gaps_key, { more: short(items.titles[first], 40) }));
  const panels = [
    element("div", {}, heatmap(members, state.alpha, state.beta, followPair), caption),
    element("div", { class: "rows" }, element("b", {}, buttons.length ? words.widest : ""), ...buttons),
  ];
  const counts = { pairs: number(totals.pairs), unfair: number(totals.unfair), bias: percent(totals.unfair / totals.pairs) };
  return {
    sentence: say(words.gaps, counts),
    picture: [element("div", { class: "panels" }, ...panels)],
    beneath: [paragraph(`${followedSentence()} ${ruling()}`)],
  };
}

function desertScreen(totals) {
  const whole = totals.parts[DESERVED] + totals.parts[UNKNOWN] + totals.parts[UNDESERVED];
  if (!whole) return { sentence: words.no_gap, picture: [], beneath: [paragraph(followedSentence())] };
  const shares = totals.parts.map((part) => part / whole);
  const colours = [GREEN, GREY, ORANGE];
  const parts = shares.map((share, kind) => element("div", { style: `width:${100 * share}%;background:${colours[kind]}` }));
  const labels = shares.map((share, kind) => [colours[kind], say(words.part, { verdict: words.verdicts[kind], share: percent(share) })]);
  const examples = words.verdicts.flatMap((verdict, kind) => {
    const [pair] = widest(state.alpha, (each) => (verdictOf(each, state.beta) === kind ? lackOf(each, state.beta) : 0), 1);
    if (pair === undefined) return [];
    return [element("button", { id: `example-${kind}`, onclick: () => followPair(pair) }, say(words.example, { verdict }))];
  });
  const beneath = [element("div", { class: "choices" }, ...examples), paragraph(followedSentence())];
  for (const item of items.records ? followedItems() : []) {
    beneath.push(paragraph(say(words.record, { title: short(items.titles[item], 90), record: items.records[item] })));
  }
  if (isAlike()) {
    const kind = verdictOf(state.pair, state.beta);
    const verdict = kind === FAIR ? words.within_rule : say(words.verdict, { verdict: words.verdicts[kind] });
    beneath.push(element("p", {}, element("b", {}, verdict)));
  }
  return {
    sentence: say(words.desert, { deserved: percent(shares[DESERVED]), undeserved: percent(shares[UNDESERVED]) }),
    picture: [element("div", { class: "track" }, ...parts), key(labels)],
    beneath: [...beneath, aside(words.desert_key)],
  };
}

// Those of the α and β that are nearest to the reader's, and among them the one that is chosen.
function runsInView() {
  const alpha = nearestOf(data.runs.map((run) => run.alpha), state.alpha);
  const beta = nearestOf(data.runs.map((run) => run.beta), state.beta);
  const runs = data.runs.filter((run) => run.alpha === alpha && run.beta === beta);
  const chosen = runs.find((run) => run.method === state.method && [state.lambda, null].includes(run.lambda));
  return { runs, chosen };
}

function fixScreen() {
  if (!data.runs.length) return { sentence: words.no_runs, picture: [], beneath: [] };
  const { runs, chosen } = runsInView();
  const pick = (run) => change({ method: run.method, lambda: run.lambda ?? state.lambda });
  const plots = Object.keys(words.benefits).map((benefit) => tradeOff(runs, chosen, benefit, pick));
  const isHere = chosen.alpha === state.alpha && chosen.beta === state.beta;
  const setting = say(isHere ? words.run : words.run_elsewhere, { alpha: rounded(chosen.alpha), beta: percent(chosen.beta) });
  const moves = followedItems().map((item) =>
    say(words.moves, {
      title: short(items.titles[item], 90),
      before: number(data.before_runs[item]),
      after: number(chosen.reach[item]),
    }),
  );
  return {
    sentence: chosen.sentence,
    picture: [element("div", { class: "panels" }, ...plots)],
    beneath: [
      element("p", {}, `${moves.join(" ")} `, element("b", {}, chosen.warning)),
      paragraph(`${setting} ${words.of_lists}`),
      aside(`${chosen.about} ${chosen.loser}`),
    ],
  };
}

const SCREENS = { pair: pairScreen, map: mapScreen, gaps: gapsScreen, desert: desertScreen, fix: fixScreen, limits: null };
