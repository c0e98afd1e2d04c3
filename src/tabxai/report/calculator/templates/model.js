// The arithmetic of a model, as `program.py` writes it. A value that is not known is NaN.
const expit = (z) => 1 / (1 + Math.exp(-z));
const total = (values) => values.reduce((sum, value) => sum + value, 0);
const comparison = (holds) => (a, b) => (Number.isNaN(a + b) ? NaN : Number(holds(a, b)));

const OPERATIONS = {
  "+": (...values) => total(values),
  "-": (a) => -a,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "**": Math.pow,
  "==": comparison((a, b) => a === b),
  "!=": comparison((a, b) => a !== b),
  "<": comparison((a, b) => a < b),
  "<=": comparison((a, b) => a <= b),
  ">": comparison((a, b) => a > b),
  ">=": comparison((a, b) => a >= b),
  and: (a, b) => Number(a !== 0 && b !== 0),
  or: (a, b) => Number(a !== 0 || b !== 0),
  log: Math.log,
  ln: Math.log,
  log2: Math.log2,
  log10: Math.log10,
  exp: Math.exp,
  sqrt: Math.sqrt,
  abs: Math.abs,
  min: Math.min,
  max: Math.max,
  expit,
  logit: (p) => Math.log(p / (1 - p)),
  clip: (value, low, high) => Math.min(Math.max(value, low), high),
  cubic: (value, knot, lastButOne, last) => {
    const cube = (start) => Math.max(value - start, 0) ** 3, share = (last - knot) / (last - lastButOne);
    return cube(knot) - share * cube(lastButOne) + (share - 1) * cube(last);
  },
};

function columnsOf(model, values) {
  const defined = [];
  function evaluate(node) {
    if (!Array.isArray(node)) return node;
    const [operation, ...args] = node, own = values[args[0]];
    if (operation === "field") return Number.isNaN(own) ? (args[1] ?? NaN) : own;
    if (operation === "label") return Number.isNaN(own) ? args[1] : new Map(args[2]).get(own);
    if (operation === "missing") return Number(args.some((place) => Number.isNaN(values[place])));
    if (operation === "defined") return (defined[args[0]] ??= evaluate(model.definitions[args[0]]));
    return OPERATIONS[operation](...args.map(evaluate));
  }
  return model.columns.map(evaluate);
}

// For each group of fields, its SHAP value on each margin. With `model.base` they add up to the margins.
function shapValues(model, values) {
  const columns = columnsOf(model, values);
  if (model.trees) return treeShap(model, columns);
  const parts = model.centres.map((centres) => centres.map((centre) => -centre));
  columns.forEach((value, at) => model.weights[at].forEach((weight, margin) => (parts[model.group_of[at]][margin] += weight * value)));
  return parts;
}

// A leaf counts with a product over the groups on its path: of whether the patient goes its way if the group is
// present, and else of the share of rows that do. A Shapley value integrates that over the chance of being present.
function treeShap(model, columns) {
  const parts = model.groups.map(() => model.base.map(() => 0)), path = new Map();
  function atLeaf(leaf, first) {
    for (const [chance, weight] of model.quadrature) {
      const factor = ([share, follows]) => share + chance * (follows - share);
      let product = weight;
      for (const state of path.values()) product *= factor(state);
      for (const [group, state] of product ? path : []) {
        leaf.forEach((value, at) => (parts[group][first + at] += (value * product * (state[1] - state[0])) / factor(state)));
      }
    }
  }
  function visit(node, first) {
    if (Array.isArray(node)) return atLeaf(node, first);
    const value = columns[node.column], group = model.group_of[node.column], before = path.get(group);
    const goesLeft = Number.isNaN(value) ? node.missing : Array.isArray(node.left_if) ? node.left_if.includes(value) : value <= node.left_if;
    const [share, follows] = before ?? [1, 1];
    node.sides.forEach((side, isRight) => {
      path.set(group, [share * (isRight ? 1 - node.share : node.share), goesLeft === !isRight ? follows : 0]);
      visit(side, first);
    });
    before ? path.set(group, before) : path.delete(group);
  }
  for (const [first, root] of model.trees) visit(root, first);
  return parts;
}

const hazardRatio = (margin) => Math.exp(Math.min(margin, 50));
const twoClasses = (risk) => [1 - risk, risk];
const asShares = (values) => values.map((value) => value / total(values));
const LINKS = {
  identity: (margins) => margins,
  exp: (margins) => margins.map(Math.exp),
  logistic: ([margin]) => twoClasses(expit(margin)),
  hazard: ([margin]) => twoClasses(-Math.expm1(-hazardRatio(margin))),
  softmax: (margins) => asShares(margins.map((margin) => Math.exp(margin - Math.max(...margins)))),
};

function cumulativeIncidence(margins, baselines) {
  const [competing, event] = margins.map(hazardRatio);
  let risk = 0, freeBefore = 1;
  for (const [competingHazard, eventHazard] of baselines) {
    const free = Math.exp(-eventHazard * event);
    risk += (freeBefore - free) * Math.exp(-competingHazard * competing);
    freeBefore = free;
  }
  return twoClasses(Math.min(risk, 1));
}

function outputsOf(model, margins) {
  let outputs = model.baselines ? cumulativeIncidence(margins, model.baselines) : LINKS[model.link](margins);
  for (const [link, intercept, slope, floor] of model.recalibrations) {
    const old = outputs[outputs.length - 1], risk = OPERATIONS.clip(old, floor, 1 - floor);
    const margin = { identity: old, logistic: OPERATIONS.logit(risk), hazard: Math.log(-Math.log1p(-risk)) }[link];
    outputs = LINKS[link]([intercept + slope * margin]);
  }
  return outputs;
}

// There is no prediction where an equation has no value, as for the logarithm of 0.
function predict(model, values) {
  const parts = shapValues(model, values), way = model.base.map((_, margin) => total(parts.map((part) => part[margin])));
  return way.every(Number.isFinite) ? { parts, way, outputs: outputsOf(model, model.base.map((base, at) => base + way[at])) } : null;
}

// In the prediction's own unit, as `results/reasons.py` gives them.
function reasonsOf(model, prediction, output) {
  const steps = 32, way = prediction.way.map((length) => (Math.abs(length) < 1e-6 ? 1e-6 : length));
  const place = [...model.base], slopes = way.map(() => 0), start = outputsOf(model, place)[output];
  for (let step = 0, before = start; step < steps * way.length; step++) {
    const margin = step % way.length;
    place[margin] += way[margin] / steps;
    const after = outputsOf(model, place)[output];
    slopes[margin] += (after - before) / way[margin];
    before = after;
  }
  return { start, changes: prediction.parts.map((part) => total(part.map((value, margin) => value * slopes[margin]))) };
}
