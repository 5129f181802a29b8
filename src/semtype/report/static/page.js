// What every page shares. Text from the data reaches the page only through `element`.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const select = (selector) => document.querySelector(selector);

const PALETTE = [
  "#2f6fdb", "#f08c1a", "#1fa37a", "#dc4a5b", "#8b5cd6", "#17aecf", "#d9b310", "#e56fb4",
  "#7a9f22", "#9c6644", "#233d8f", "#f4a38c", "#0b6b5d", "#8f1f4b", "#b7a3ee", "#8fc9e8",
];

/** An element. Children that are strings become text, and empty ones are left out. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}
