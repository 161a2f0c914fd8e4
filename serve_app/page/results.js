// The table of predictions: drawing, sorting and saving it.
import { byId, count, element } from "./dom.js";

const MOST_SHOWN = 500;
const headers = [...document.querySelectorAll("th[data-column]")];
const collator = new Intl.Collator("en", { numeric: true });
let rows = [];

/** Show `predictions` in the order given, or only `message` if there are none. */
export function showResults(predictions, message = "") {
  rows = predictions;
  headers.forEach((header) => header.removeAttribute("aria-sort"));
  byId("table").hidden = byId("download").hidden = !rows.length;
  byId("summary").textContent = rows.length ? summarise() : message;
  draw();
}

function summarise() {
  const groups = Map.groupBy(rows, (row) => row.label ?? "not scored");
  const tally = [...groups].map(([label, members]) => `${count(members.length)} ${label}`);
  const cut = rows.length > MOST_SHOWN ? ` ${MOST_SHOWN} are shown; the CSV has them all.` : "";
  return `${count(rows.length)} sequence${rows.length > 1 ? "s" : ""}: ${tally.join(", ")}.${cut}`;
}

function draw() {
  byId("rows").replaceChildren(...rows.slice(0, MOST_SHOWN).map(drawRow));
}

function drawRow(row) {
  const status = row.status === "ok" ? "" : element("small", {}, row.status);
  const line = element(
    "tr",
    {},
    element("th", { scope: "row" }, row.id, status),
    element("td", {}, count(row.length)),
    probability(row, "p_enhancer"),
    probability(row, "p_strong"),
    element("td", { className: "label" }, row.label ?? "NA"),
  );
  line.dataset.label = row.label;
  return line;
}

function probability(row, column) {
  if (row[column] === null) return element("td", {}, "NA");
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--share", `${100 * row[column]}%`);
  return element("td", { className: column }, bar, row[column].toFixed(3));
}

function sortBy(header) {
  const { column } = header.dataset;
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : column.startsWith("p_");
  headers.forEach((other) => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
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

headers.forEach((header) => header.addEventListener("click", () => sortBy(header)));
byId("download").addEventListener("click", download);
