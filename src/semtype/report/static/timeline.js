// Events over time, stacked by type. Dragging across it chooses a period.

const DAY = 86400;
const MOST_BARS = 110;
const STEPS = [
  ["day", DAY, 1000 * DAY],
  ["week", 7 * DAY, 7000 * DAY],
  ["month", 30.4 * DAY, "M1"],
  ["quarter", 91 * DAY, "M3"],
  ["year", 365 * DAY, "M12"],
  ["decade", 3653 * DAY, "M120"],
];

/** The period that holds the events, but for the few that a wrong clock puts years away. */
function usualPeriod(times) {
  const sorted = Float64Array.from(times).sort();
  const margin = Math.floor(sorted.length / 50);
  const [low, high] = [sorted[margin], sorted.at(-1 - margin)];
  const near = sorted.filter((time) => time >= 2 * low - high && time <= 2 * high - low);
  return [Math.floor(near[0] / DAY) * DAY, Math.floor(near.at(-1) / DAY + 1) * DAY];
}

/** Draw `events`, over `period` if one is chosen. `onPeriod` is told of the next choice. */
function drawTimeline(events, kinds, period, onPeriod) {
  const node = select("#timeline-chart");
  const dated = events.filter((event) => event.time !== null);
  node.style.visibility = dated.length ? "" : "hidden";
  if (!dated.length) return void (select("#timeline-note").textContent = "No dated events");

  const [from, to] = period ?? usualPeriod(dated.map((event) => event.time));
  const inside = dated.filter((event) => event.time >= from && event.time < to);
  const [unit, step, size] = STEPS.find(([, s]) => (to - from) / s <= MOST_BARS) ?? STEPS.at(-1);
  // Weeks begin on Monday, and longer bars with a year.
  const monday = from - ((((from / DAY + 3) % 7) + 7) % 7) * DAY;
  const start = { day: day(from), week: day(monday) }[unit] ?? `${day(from).slice(0, 4)}-01-01`;
  const traces = kinds.map((kind) => ({
    type: "histogram",
    x: inside.filter((event) => event.kind === kind).map((event) => moment(event.time)),
    xbins: { start, end: day(to), size },
    marker: { color: kind.colour },
    // Plotly reads tags in a name, and entities as the characters they stand for.
    name: element("span", {}, kind.name).innerHTML,
    hovertemplate: "%{x}: %{y:,}",
  }));
  const spill = unit === "day" ? 0 : step; // the first and last bars reach beyond the period
  const first = !node.layout;
  plot(node, traces.filter((trace) => trace.x.length), {
    barmode: "stack",
    bargap: 0.15,
    showlegend: false,
    margin: { l: 34, r: 14, t: 8, b: 22 },
    xaxis: { type: "date", range: [day(from - spill), day(to + spill)], fixedrange: false, showgrid: false },
    yaxis: { nticks: 4, tickformat: ",d", autorangeoptions: { include: [0, 4] } },
  });
  if (first) {
    node.on("plotly_relayout", (change) => {
      if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
      const [low, high] = node.layout.xaxis.range.map((end) => Date.parse(end.slice(0, 10)) / 1000);
      onPeriod([low, high + DAY]);
    });
  }
  const outside = period ? 0 : dated.length - inside.length;
  select("#timeline-note").textContent = [
    `Events a ${unit}`,
    period ? `${day(from)} to ${day(to - DAY)}` : "drag to choose a period",
    outside && `${number(outside)} far earlier or later`,
    dated.length < events.length && `${number(events.length - dated.length)} undated`,
  ].filter(Boolean).join(" · ");
}
