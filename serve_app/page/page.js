// The form: getting sequences from the user to the API, and errors back in words.
import { drawCard } from "./card.js";
import { byId, count } from "./dom.js";
import { clearResults, showResults } from "./results.js";

const [form, fasta, key, file] = ["form", "fasta", "key", "file"].map(byId);
let card;
let latest = 0;

async function call(path, options = {}) {
  const secret = key.value.trim();
  if (/[^ -~]/.test(secret)) throw new Error("An API key has only ASCII characters.");
  const headers = { ...options.headers, ...(secret && { Authorization: `Bearer ${secret}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(secret ? "That API key is wrong." : "This server needs an API key.");
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(`The server said: ${detail ?? `error ${response.status}`}.`);
}

async function loadCard() {
  card = await (await call("v1/model")).json();
  byId("card").replaceChildren(...drawCard(card));
  if (card.stages.activity) byId("question").textContent = "How active an enhancer is this DNA?";
}

function checkSize(bytes) {
  const limit = card?.limits.max_body_bytes;
  if (bytes > limit) {
    throw new Error(
      `That is ${count(bytes)} bytes, and this server takes ${count(limit)}. ` +
        "Send it in parts, or use enhancer-ray predict.",
    );
  }
}

async function predict() {
  const turn = ++latest;
  clearResults("Scoring…");
  try {
    if (!card) await loadCard();
    if (!fasta.value.trim()) throw new Error("Paste a sequence first, or try the example.");
    const body = new Blob([fasta.value], { type: "text/x-fasta" });
    checkSize(body.size);
    const answer = await (await call("v1/predict", { method: "POST", body })).json();
    if (answer.model.digest !== card.digest) await loadCard();
    if (turn !== latest) return;
    const stages = Object.keys(card.stages).sort();
    showResults(answer.predictions, stages, (row, stage) => explain(body, row, stage));
    byId("results-title").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (turn === latest) clearResults("None yet.");
    throw error;
  }
}

/** The server finds the row in `body` again, so that the page needs no reader of its own. */
async function explain(body, row, stage) {
  const options = { method: "POST", body, headers: { Accept: "image/svg+xml" } };
  return (await call(`v1/explain?${new URLSearchParams({ row, stage })}`, options)).blob();
}

async function openFile(chosen) {
  if (!chosen) return;
  checkSize(chosen.size);
  const text = await chosen.text();
  file.value = ""; // So that choosing the same file again counts as a change.
  if (text.includes("\0")) throw new Error(`${chosen.name} is not plain text; unpack it first.`);
  fasta.value = text;
  await predict();
}

async function tryExample() {
  fasta.value = await (await call("page/example.fa")).text();
  await predict();
}

/** Do `action`, and show what goes wrong. */
async function attempt(action) {
  byId("error").textContent = "";
  await action().catch((error) => (byId("error").textContent = error.message));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(predict);
});
fasta.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
key.addEventListener("change", () => attempt(loadCard));
file.addEventListener("change", () => attempt(() => openFile(file.files[0])));
byId("open").addEventListener("click", () => file.click());
byId("example").addEventListener("click", () => attempt(tryExample));

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") attempt(() => openFile(event.dataTransfer.files[0]));
  });
}

attempt(loadCard);
