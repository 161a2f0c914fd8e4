/** A new element. Strings among `children` become text, so a user's id can never be markup. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const STAGES = {
  activity: "Activity",
  enhancer: "Enhancer or not",
  strength: "Strong or weak",
};

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
