"use strict";
// The counts, by the same rule as fairviz/fairness/metrics/disparity.py.

function unpacked(key, value) {
  if (!value?.bytes && value?.bytes !== "") return value;
  const text = atob(value.bytes);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new window[`${value.type}Array`](bytes.buffer);
}

const data = JSON.parse(document.getElementById("contents").textContent, unpacked);
const { items, pairs, words } = data;
const FAIR = -1, DESERVED = 0, UNKNOWN = 1, UNDESERVED = 2;

const highOf = (pair) => (pairs.high ? pairs.high[pair] : items.reach[pairs.more[pair]]);
const lowOf = (pair) => (pairs.low ? pairs.low[pair] : items.reach[pairs.less[pair]]);
const gapOf = (pair) => (highOf(pair) ? 1 - lowOf(pair) / highOf(pair) : 0);
const mostMerit = (pair) => (pairs.most_merit ? pairs.most_merit[pair] : 1);
const leastMerit = (pair) => (pairs.least_merit ? pairs.least_merit[pair] : 0);

// Equality is fair, so a lack that rounding could have made is none.
function lackOf(pair, beta, merit = 1) {
  const due = Math.floor((1 - beta) * merit * 1e9 + 1e-6) / 1e9;
  const lack = due * highOf(pair) - lowOf(pair);
  return lack > 5e-10 + 1e-15 * highOf(pair) ? lack : 0;
}

const meritInForce = (pair) => (data.follows_merit ? mostMerit(pair) : 1);
const shortfallOf = (pair, beta) => lackOf(pair, beta, meritInForce(pair));

function verdictOf(pair, beta) {
  if (!lackOf(pair, beta)) return FAIR;
  if (!lackOf(pair, beta, mostMerit(pair))) return DESERVED;
  return lackOf(pair, beta, leastMerit(pair)) ? UNDESERVED : UNKNOWN;
}

// Pairs are in order of distance.
function countWithin(alpha) {
  let low = 0;
  let high = pairs.distance.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (pairs.distance[middle] <= alpha) low = middle + 1;
    else high = middle;
  }
  return low;
}

function totalsAt(alpha, beta) {
  if (data.totals) return data.totals[data.alphas.indexOf(alpha)][data.betas.indexOf(beta)];
  const totals = { pairs: countWithin(alpha), unfair: 0, verdicts: [0, 0, 0], parts: [0, 0, 0] };
  for (let pair = 0; pair < totals.pairs; pair++) {
    const plain = lackOf(pair, beta);
    if (!plain) continue;
    const atMost = lackOf(pair, beta, mostMerit(pair));
    const atLeast = lackOf(pair, beta, leastMerit(pair));
    if (atMost || !data.follows_merit) totals.unfair += 1;
    totals.verdicts[verdictOf(pair, beta)] += 1;
    totals.parts[DESERVED] += plain - atMost;
    totals.parts[UNKNOWN] += atMost - atLeast;
    totals.parts[UNDESERVED] += atLeast;
  }
  return totals;
}

// Nearest first.
function pairsOf(item) {
  const found = [];
  for (let pair = 0; pair < pairs.more.length; pair++) {
    if (pairs.more[pair] === item || pairs.less[pair] === item) found.push(pair);
  }
  return found;
}

const otherIn = (pair, item) => pairs.more[pair] + pairs.less[pair] - item;

// The pairs within α of the greatest positive size, with each item once.
function widest(alpha, sizeOf, most) {
  const sizes = Float64Array.from({ length: countWithin(alpha) }, (_, pair) => sizeOf(pair));
  const taken = new Uint8Array(items.ids.length);
  const found = [];
  while (found.length < most) {
    let best = -1;
    for (let pair = 0; pair < sizes.length; pair++) {
      const isFree = !taken[pairs.more[pair]] && !taken[pairs.less[pair]];
      if (isFree && sizes[pair] > (best < 0 ? 0 : sizes[best])) best = pair;
    }
    if (best < 0) break;
    found.push(best);
    taken[pairs.more[best]] = taken[pairs.less[best]] = 1;
  }
  return found;
}

function nearestOf(values, wanted) {
  return values.reduce((best, value) => (Math.abs(value - wanted) < Math.abs(best - wanted) ? value : best));
}
