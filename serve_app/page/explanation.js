// The picture under a row: which bases its score rests on.
import { element, STAGES } from "./dom.js";

/** A table row that fetches its picture with `explain(stage)`, for each of `stages` on demand. */
export function drawExplanation(name, stages, explain, width) {
  const message = element("p", { className: "note", ariaLive: "polite" });
  const image = element("img", { alt: `The effect of every substitution in ${name}` });
  const save = element("a", { download: "explanation.svg" }, "Download SVG");
  const options = stages.map((value) => element("option", { value }, STAGES[value]));
  const choice = element("select", { ariaLabel: "Score to explain" }, ...options);
  choice.hidden = stages.length < 2;

  async function show() {
    const stage = choice.value;
    image.hidden = save.hidden = true;
    message.textContent = "Trying every substitution…";
    const outcome = await explain(stage).catch((error) => error);
    if (stage !== choice.value) return;
    message.textContent = outcome.message ?? "";
    if (outcome instanceof Error) return;
    URL.revokeObjectURL(image.src);
    image.src = save.href = URL.createObjectURL(outcome);
    image.hidden = save.hidden = false;
  }

  choice.addEventListener("change", show);
  show();
  const picture = element("div", { className: "picture" }, image);
  const tools = element("div", { className: "heading" }, choice, message, save);
  const cell = element("td", { colSpan: width }, picture, tools);
  return element("tr", { className: "explanation" }, cell);
}
