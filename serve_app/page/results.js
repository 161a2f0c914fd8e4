// The table of predictions: drawing, sorting and saving it.
import { byId, count, element } from "./dom.js";
import { drawExplanation } from "./explanation.js";

const MOST_SHOWN = 500;
const COLUMNS = {
  id: { title: "Sequence", draw: name },
  length: { title: "Bases", draw: (row) => element("td", {}, count(row.length)) },
  p_enhancer: { title: "Enhancer", draw: probability, isScore: true },
  p_strong: { title: "Strong, if so", draw: probability, isScore: true },
  activity: { title: "Activity", draw: activity, isScore: true },
  label: { title: "Call", draw: (row) => element("td", { className: "label" }, row.label ?? "NA") },
};
const collator = new Intl.Collator("en", { numeric: true });
let rows = [];
let columns = [];
let explainRow;

/** Show only `message`. */
export function clearResults(message) {
  byId("table").hidden = byId("download").hidden = true;
  byId("summary").textContent = message;
}

/** Show `predictions`. `explain(number, stage)` fetches the picture of one, counted from 1. */
export function showResults(predictions, stages, explain) {
  if (!predictions.length) return clearResults("No sequences were found in that text.");
  rows = [...predictions];
  columns = Object.keys(COLUMNS).filter((column) => column in rows[0]);
  explainRow = (row) => {
    const fetchPicture = (stage) => explain(predictions.indexOf(row) + 1, stage);
    return drawExplanation(row.id, stages, fetchPicture, columns.length);
  };
  byId("table").hidden = byId("download").hidden = false;
  byId("summary").textContent = summarise();
  byId("legend").textContent = columns.includes("activity")
    ? "Activity is in the units of the training data."
    : "The bars are probabilities. The second assumes an enhancer.";
  byId("columns").replaceChildren(...columns.map(header));
  draw();
}

function summarise() {
  const groups = Map.groupBy(rows, (row) => row.label ?? (isScored(row) ? "scored" : "not scored"));
  const tally = [...groups].map(([label, members]) => `${count(members.length)} ${label}`);
  const cut = rows.length > MOST_SHOWN ? ` ${MOST_SHOWN} are shown; the CSV has them all.` : "";
  return `${count(rows.length)} sequence${rows.length > 1 ? "s" : ""}: ${tally.join(", ")}.${cut}`;
}

const isScored = (row) => (row.label ?? row.activity) != null;

function header(column) {
  const button = element("button", { type: "button" }, COLUMNS[column].title);
  const cell = element("th", { scope: "col", onclick: () => sortBy(column, cell) }, button);
  return cell;
}

function draw() {
  byId("rows").replaceChildren(...rows.slice(0, MOST_SHOWN).map(drawRow));
}

function drawRow(row) {
  const line = element("tr", {}, ...columns.map((column) => COLUMNS[column].draw(row, column)));
  line.dataset.label = row.label;
  if (isScored(row)) line.addEventListener("click", () => toggle(line, row));
  return line;
}

function toggle(line, row) {
  const button = line.querySelector("button");
  const wasOpen = button.ariaExpanded === "true";
  button.ariaExpanded = !wasOpen;
  if (wasOpen) line.nextElementSibling.remove();
  else line.after(explainRow(row));
}

function name(row) {
  const title = isScored(row) ? element("button", { ariaExpanded: false }, row.id) : row.id;
  const status = row.status === "ok" ? "" : element("small", {}, row.status);
  return element("th", { scope: "row" }, title, status);
}

function probability(row, column) {
  if (row[column] === null) return element("td", {}, "NA");
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--share", `${100 * row[column]}%`);
  return element("td", { className: column }, bar, row[column].toFixed(3));
}

function activity(row) {
  return element("td", {}, row.activity?.toPrecision(3) ?? "NA");
}

function sortBy(column, cell) {
  const descending = cell.ariaSort ? cell.ariaSort === "ascending" : COLUMNS[column].isScore;
  for (const other of byId("columns").children) other.ariaSort = null;
  cell.ariaSort = descending ? "descending" : "ascending";
  rows.sort(({ [column]: a }, { [column]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null); // Missing goes last.
    return (descending ? -1 : 1) * (typeof a === "number" ? a - b : collator.compare(a, b));
  });
  draw();
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "NA";
  const text = value.replace(/^(?=[=+\-@\t\r])/, "'"); // A spreadsheet would run it as a formula.
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download() {
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  const csv = lines.map((cells) => `${cells.map(csvCell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(csv, { type: "text/csv" }));
  element("a", { href, download: "predictions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("download").addEventListener("click", download);
