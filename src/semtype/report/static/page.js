// What every page shares. Text from the data reaches the page only through `element`.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const select = (selector) => document.querySelector(selector);

const PALETTE = [
  "#2f6fdb", "#f08c1a", "#1fa37a", "#dc4a5b", "#8b5cd6", "#17aecf", "#d9b310", "#e56fb4",
  "#7a9f22", "#9c6644", "#233d8f", "#f4a38c", "#0b6b5d", "#8f1f4b", "#b7a3ee", "#8fc9e8",
];
const GREY = "#98a2b3";
const INK = "#1d2433";
const FONT = getComputedStyle(document.body).fontFamily;

/** An element. Children that are strings become text, and empty ones are left out. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const number = new Intl.NumberFormat("en").format;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
// Times are wall clocks, kept as if they were UTC so that no zone shifts them.
const moment = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ");
const day = (seconds) => moment(seconds).slice(0, 10);

function plot(node, traces, layout) {
  const axis = {
    automargin: true, gridcolor: "#eceff4", zeroline: false, fixedrange: true, ticklabelstandoff: 5,
  };
  return Plotly.react(node, traces, {
    font: { family: FONT, size: 12, color: "#475267" },
    colorway: PALETTE,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, xref: "container", yref: "container", yanchor: "top" },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  }, { responsive: true, displayModeBar: false, showTips: false, doubleClick: false });
}
