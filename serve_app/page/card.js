// The model's card: what it learnt from, and how it did on rows that it never saw.
import { count, element, STAGES } from "./dom.js";

const METRICS = {
  acc: "Accuracy",
  auc: "AUC",
  auc_gc_alone: "AUC of GC alone",
  mcc: "MCC",
  pearson: "Pearson’s r",
  pearson_gc_alone: "r of GC alone",
  spearman: "Spearman’s rho",
  rmse: "RMS error",
};

export function drawCard(card) {
  const stages = Object.values(card.stages);
  const kinds = new Set(stages.flatMap(({ settings }) => settings.kind.split("+")));
  const rows = Object.entries(card.data.rows).map(([name, rows]) => `${count(rows)} ${name}`);
  const facts = {
    Name: `${card.name} (${[...kinds].join(" and ")})`,
    Window: `${count(card.window)} bases`,
    "Trained on": [card.data.name, rows.join(", ")].filter(Boolean).join(": "),
    Limits: `${count(card.limits.max_sequences)} sequences, ${count(card.limits.max_bases)} bases`,
  };
  const list = Object.entries(facts).flatMap(([term, text]) => [
    element("dt", {}, term),
    element("dd", {}, text),
  ]);
  const notes = card.data.notes.map(note);
  return [note(card.description), element("dl", {}, ...list), ...notes, ...heldOut(card.metrics)];
}

function heldOut({ cross_validation: folds, test, protocol }) {
  if (!folds && !test) return [note("This model's file holds no held-out accuracy.")];
  const parts = [];
  if (protocol === "published") parts.push(note("These figures are inflated by leaks."));
  if (folds) parts.push(...summary(`Held out: ${folds.folds} folds`, folds));
  if (folds?.settings_tried > 1) {
    parts.push(note(`Optimistic: these folds chose among ${folds.settings_tried} settings.`));
  }
  if (test) parts.push(...summary(`Held out: ${test.data}`, test));
  return [...parts, note("With 95% intervals, bootstrapped over groups of related rows.")];
}

function summary(title, { stages }) {
  const titles = Object.keys(stages).map((name) => element("th", { scope: "col" }, STAGES[name]));
  const has = ([key]) => Object.values(stages).some((stage) => key in stage);
  const rows = Object.entries(METRICS).filter(has).map(([key, name]) => {
    const cells = Object.values(stages).map((stage) => element("td", {}, ...estimate(stage[key])));
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells);
  });
  const head = element("thead", {}, element("tr", {}, element("td", {}), ...titles));
  return [element("h3", {}, title), element("table", {}, head, element("tbody", {}, ...rows))];
}

function estimate({ value, low, high } = {}) {
  if (value == null) return ["NA"];
  return [value.toFixed(3), element("small", {}, ` ${low.toFixed(2)}–${high.toFixed(2)}`)];
}

const note = (text) => element("p", { className: "note" }, text);
