// The form and its answer. Whatever comes from a table is set as text, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent), { words } = data;
const inputs = data.fields.map((_, at) => byId(`field-${at}`));
const LARGEST = 3.4e38, DAY = 86400000;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const filled = (pattern, values) => pattern.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const rounded = (share, decimals) => Math.floor(share * 10 ** (2 + decimals) + 0.5) / 10 ** decimals;

function riskWords(risk) {
  if (risk < 0.001 || risk > 0.999) return risk < 0.001 ? "<0.1%" : ">99.9%";
  return `${rounded(risk, risk >= 0.1 && risk <= 0.99 ? 0 : 1)}%`;
}

function amountWords(value) {
  const decimals = data.decimals ?? (Math.abs(value) >= 1000 ? 0 : null);
  const digits = decimals === null ? { maximumSignificantDigits: 4 } : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", digits).replace("-", "−");
}

const shown = data.is_risk ? riskWords : amountWords;
const changeWords = (change) => (change < 0 ? "−" : "+") + (data.is_risk ? rounded(Math.abs(change), 1).toFixed(1) : shown(Math.abs(change)));

// A field's encoded value and its words, or what is wrong with it.
function read(field, input) {
  const text = input.value.trim(), unknown = { value: NaN, text: words.unknown };
  if (input.validity.badInput) return { fault: `${field.title} is not a whole date.` };
  if (!text) return unknown;
  if (field.kind === "choice") return { value: field.options[text][1], text: field.options[text][0] };
  if (field.kind === "date") return { value: input.valueAsNumber / DAY, text };
  if (/^[-−+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { fault: `${field.title}: “${text}” can be read in two ways. Leave the comma out, or write a point.` };
  }
  const plain = text.replace("−", "-").replace(",", "."), value = Number(plain);
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) || Math.abs(value) > LARGEST) {
    return { fault: `${field.title}: “${text}” is not a number. Enter one, or leave the field empty.` };
  }
  return field.missing_codes.includes(value) ? unknown : { value, text: `${Number(value.toPrecision(6))} ${field.unit}`.trim() };
}

const isOutside = (field, { value }) => field.low !== null && (value < field.low || value > field.high);

function warningsOf(entries) {
  const outside = data.fields.flatMap((field, at) => isOutside(field, entries[at])
    ? [`${field.title} of ${entries[at].text} lies outside the range of the patients ${data.whom} (${field.range}). Check it and its unit: the prediction may be far off.`]
    : []);
  const unknown = data.fields.filter((_, at) => Number.isNaN(entries[at].value));
  if (!unknown.length) return outside;
  const titles = (fields) => fields.map((field) => field.title).join(", "), complete = unknown.filter((field) => field.is_complete);
  const far = complete.length ? ` None of the patients ${data.whom} lacked ${titles(complete)}, so the prediction may be far off.` : "";
  // A regression or a tree learns what it meant when a test was not done.
  return [...outside, `Not known: ${titles(unknown)}. That alone can move the prediction, so enter what you can.${far}`];
}

function tile(title, value, detail) {
  return element("div", "", element("dt", "", title), element("dd", "", value, element("small", "", detail)));
}

function showTiles(outputs, leading) {
  const own = data.outputs.map((output) => {
    const value = element("span", "prediction", shown(outputs[output.at]));
    value.dataset.value = outputs[output.at];
    return tile(output.title, value, data.outputs.length > 1 ? `${output.average} on average` : "");
  });
  const average = data.outputs.length > 1 ? [] : [tile("Average", leading.average, `of the patients ${data.whom}`)];
  byId("tiles").replaceChildren(...own, ...average);
}

function showPeople(risk, leading) {
  const count = rounded(risk, 0), [figures, sentence] = byId("people").children;
  figures.replaceChildren(...Array.from({ length: 100 }, (_, at) => element(at < count ? "b" : "i", "")));
  const which = data.outputs.length > 1 ? `${leading.title}: ` : "";
  sentence.textContent = which + filled(words[{ 0: "none", 100: "all" }[count] ?? "some"], { count, rest: 100 - count });
}

function howSure(values, prediction, leading) {
  const others = data.refits.map((refit) => predict(refit, values).outputs[leading.at]);
  const ends = { count: others.length, low: shown(Math.min(...others)), high: shown(Math.max(...others)) };
  const said = [others.length ? filled(words.refits, ends) : "", leading.tested.find(([upTo]) => prediction <= upTo)?.[1], data.error];
  return said.filter(Boolean).join(" ") || words.unsure;
}

function showReasons({ start, changes }, entries) {
  const subject = (places) => places.map((at) => `${data.fields[at].title}: ${entries[at].text}`).join(", with ");
  const all = changes.map((change, group) => [subject(data.model.groups[group]), change]).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const lines = [...all.slice(0, data.most_reasons), [words.others, total(all.slice(data.most_reasons).map((line) => line[1]))]];
  const largest = Math.max(...lines.map((line) => Math.abs(line[1])));
  for (const [side, sign, colour] of [["raises", 1, "#d55e00"], ["lowers", -1, "#0072b2"]]) {
    const bars = lines.filter((line) => sign * line[1] > 0).map(([text, change]) => {
      const bar = element("i", "");
      Object.assign(bar.style, { width: `${(100 * Math.abs(change)) / largest}%`, background: colour });
      return element("div", "line", element("span", "", text), element("span", "track", bar), element("b", "", changeWords(change)));
    });
    byId(side).replaceChildren(element("p", "heading", words[side]), ...(bars.length ? bars : [element("div", "line", words.no_reason)]));
  }
  byId("start").textContent = filled(data.is_risk ? words.points : words.amounts, { start: shown(start) });
}

function update() {
  const entries = data.fields.map((field, at) => read(field, inputs[at])), values = entries.map((entry) => entry.value);
  inputs.forEach((input, at) => {
    input.setAttribute("aria-invalid", Boolean(entries[at].fault));
    input.classList.toggle("outside", isOutside(data.fields[at], entries[at]));
  });
  const faults = entries.map((entry) => entry.fault).filter(Boolean), isBlank = inputs.length > 0 && values.every(Number.isNaN);
  const prediction = faults.length || isBlank ? null : predict(data.model, values);
  const warnings = prediction ? warningsOf(entries) : faults;
  byId("warnings").replaceChildren(...warnings.map((text) => element("p", "warning", text)));
  byId("result").hidden = !prediction;
  byId("status").classList.toggle("said", Boolean(prediction));
  if (!prediction) {
    byId("tiles").replaceChildren();
    byId("status").textContent = isBlank ? "Enter what you know of the patient." : "There is no prediction for these values.";
    return;
  }
  const { outputs } = prediction, leading = data.outputs.reduce((a, b) => (outputs[b.at] > outputs[a.at] ? b : a));
  byId("status").textContent = `${leading.title}: ${shown(outputs[leading.at])}${warnings.length ? " (see the warnings)" : ""}`;
  showTiles(outputs, leading);
  byId("people").hidden = !data.is_risk;
  if (data.is_risk) showPeople(outputs[leading.at], leading);
  byId("sure").textContent = howSure(values, outputs[leading.at], leading);
  showReasons(reasonsOf(data.model, prediction, leading.at), entries);
}

const form = byId("patient");
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update));
byId("print").addEventListener("click", () => print());
// After Back, a browser may restore the fields without saying so.
addEventListener("pageshow", () => setTimeout(update));
update();
