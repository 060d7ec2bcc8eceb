function scoresOf(row) {
  const similarities = model.centres.map((centre) => kernel(row, centre));
  return model.intercepts.map((intercept, machine) =>
    trendOf(intercept, model.slopes[machine], row) + curveOf(model.coefficients[machine], similarities));
}

// Each feature's Shapley value against the training population. The kernel is a product of one
// factor for each feature, and `model.factors` holds the population's mean of each.
function shapleyValues(row, machine) {
  const slopes = model.slopes[machine];
  const shares = model.columns.map(([start, stop]) =>
    total(stop - start, (k) => slopes[start + k] * (row[start + k] - model.reference[start + k])));
  model.factors.forEach((means, at) => {
    const centre = model.centres[at];
    const gaps = model.columns.map((span, f) => kernel(row.slice(...span), centre.slice(...span)) - means[f]);
    model.nodes.forEach((t, node) => {
      const blend = means.map((mean, f) => mean + t * gaps[f]);
      const product = blend.reduce((a, b) => a * b, model.weights[node] * model.coefficients[machine][at]);
      if (product) blend.forEach((own, f) => (shares[f] += (product / own) * gaps[f]));
    });
  });
  return shares;
}

// Each feature's integrated gradient along the straight line from the training medians.
function integratedGradients(row, machine) {
  const step = 1e-5;
  return model.columns.map(([start, stop]) => {
    const scoreAt = (t, nudge) => scoresOf(model.reference.map((from, k) =>
      from + (t + (start <= k && k < stop ? nudge : 0)) * (row[k] - from)))[machine];
    return total(model.nodes.length, (k) =>
      (model.weights[k] * (scoreAt(model.nodes[k], step) - scoreAt(model.nodes[k], -step))) / (2 * step));
  });
}

const form = document.querySelector("form");
const fields = [...form.querySelectorAll("input, select")];
const part = (id) => document.getElementById(id);
// Where the comma is the decimal sign, a phone's keypad has no point.
const decimalSign = (1.5).toLocaleString().includes(",") ? "," : ".";

// Return a field's value, which is null where there is none to use, and what to say about it.
function read(field, entry) {
  const text = field.value.trim().replace(decimalSign, ".").replace("−", "-");
  if (entry.span ? !text : field.selectedIndex < 1) {
    return { blank: true, value: entry.blank, note: entry.blank === null ? model.notes.blank : "" };
  }
  if (!entry.span) return { value: field.selectedIndex, note: "" };
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
  if (!Number.isFinite(value)) return { value: null, note: model.notes.text };
  if (entry.codes.includes(value)) return { value: entry.blank, note: entry.blank === null ? model.notes.code : "" };
  const outside = value < entry.span[0] || value > entry.span[1];
  return { value, note: outside ? `${model.notes.outside} ${entry.allowed}` : "" };
}

const withMinus = (text) => text.replace("-", "−");

function inWords(result) {
  if (!model.chance) return withMinus(String(Number(result.toPrecision(4))));
  if (result < 0.001 || result > 0.999) return result < 0.001 ? "< 0.1%" : "> 99.9%";
  return `${(100 * result).toFixed(1)}%`;
}

function showContributions(row, score, machine) {
  const shares = (model.factors ? shapleyValues : integratedGradients)(row, machine)
    .map((share) => model.slope * share);
  const widest = Math.max(...shares.map(Math.abs)) || 1;
  const places = Math.min(12, Math.max(0, 2 - Math.floor(Math.log10(Math.max(widest, +model.chance)))));
  const fixed = (value) => withMinus((Number(value.toFixed(places)) || 0).toFixed(places));
  const order = [...shares.keys()].sort((a, b) => Math.abs(shares[b]) - Math.abs(shares[a]));
  part("contributions").replaceChildren();
  for (const f of order) {
    const line = part("contributions").insertRow();
    line.insertCell().textContent = model.entries[f].name;
    const bar = line.insertCell().appendChild(document.createElement("i"));
    bar.className = shares[f] > 0 ? "up" : "down";
    bar.style.width = `${(50 * Math.abs(shares[f])) / widest}%`;
    line.insertCell().textContent = (shares[f] > 0 ? "+" : "") + fixed(shares[f]);
    line.dataset.value = shares[f];
  }
  const own = model.slope * score + model.offset;
  const start = own - total(shares.length, (k) => shares[k]);
  part("scale").textContent =
    `Together they move the ${model.scales[machine]} from ${fixed(start)}, for ` +
    `${model.factors ? "the training population" : "the training medians"}, to ${fixed(own)}.`;
}

function update() {
  const cells = fields.map((field, f) => read(field, model.entries[f]));
  const empty = cells.every((cell) => cell.blank);
  let notes = cells.flatMap((cell, f) => (cell.note ? [`${model.entries[f].name} ${cell.note}`] : []));
  cells.forEach((cell, f) => {
    fields[f].setAttribute("aria-invalid", cell.value === null && !cell.blank);
    fields[f].classList.toggle("outside", cell.value !== null && cell.note !== "");
  });
  part("result").value = part("call").value = "";
  delete part("result").dataset.value;
  part("explanation").hidden = true;
  if (!empty && cells.every((cell) => cell.value !== null)) {
    const row = cells.flatMap((cell, f) => encoders[f](cell.value));
    const scores = scoresOf(row);
    if (scores.every(Number.isFinite)) {
      const call = callOf(scores) - 1;
      const machine = scores.length > 1 ? call : 0;
      part("result").dataset.value = resultOf(scores);
      part("result").value = inWords(resultOf(scores));
      part("call").value = model.calls[call] ?? "";
      showContributions(row, scores[machine], machine);
      part("explanation").hidden = false;
    } else {
      notes = [model.notes.overflow];
    }
  }
  part("note").value = empty ? model.notes.empty : notes.join("; ");
}

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
update();
