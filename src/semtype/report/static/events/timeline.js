// Events over time, stacked by type. Those outside the chosen period stay, in grey.

const LEAST_BARS = 7;
const LEAST_BAR_PIXELS = 6;
const TICK_PIXELS = 80;
const OUTSIDE_PERIOD = "#d9dee7";

const dateText = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", year: "numeric", ...options });
  return (seconds) => format.format(1000 * seconds);
};

/** A unit numbers its bars: `barOf` a time, and `startOf` a bar. */
function unitOfDays(name, days) {
  const monday = 4 * DAY; // 5 January 1970
  return {
    name,
    barOf: (seconds) => Math.floor((seconds - monday) / (days * DAY)),
    startOf: (bar) => monday + bar * days * DAY,
    label: dateText({ day: "numeric", month: "short" }),
    tickSteps: days === 1 ? [1, 2, 7, 14, 28, 56] : [1, 2, 4, 8, 13, 17, 26],
  };
}

function unitOfMonths(name, months) {
  return {
    name,
    barOf: (seconds) => {
      const date = new Date(1000 * seconds);
      return Math.floor((12 * date.getUTCFullYear() + date.getUTCMonth()) / months);
    },
    startOf: (bar) => new Date(0).setUTCFullYear(0, bar * months) / 1000,
    hasRoundDates: true,
    label: dateText(months < 12 ? { month: "short" } : {}),
    tickSteps: { 1: [1, 3, 6, 12, 24], 3: [1, 2, 4, 8, 20] }[months] ?? [1, 2, 5, 10, 20, 50],
  };
}

const UNITS = [
  unitOfDays("day", 1),
  unitOfDays("week", 7),
  unitOfMonths("month", 1),
  unitOfMonths("quarter", 3),
  unitOfMonths("year", 12),
  unitOfMonths("decade", 120),
  unitOfMonths("century", 1200),
];

let axis = null; // the unit, and the numbers of the first and last bars
let filledBars = [];

/** The first and last of some times, but for the few that a wrong clock puts years away. */
function usualSpan(times) {
  const ordered = Float64Array.from(times).sort();
  const margin = ordered.length < 10 ? 0 : Math.ceil(ordered.length / 50);
  const [low, high] = [ordered[margin], ordered.at(-1 - margin)];
  const reach = Math.max(high - low, 31 * DAY);
  const near = ordered.filter((time) => time >= low - reach && time <= high + reach);
  return [near[0], near.at(-1)];
}

/** The finest axis whose bars fit. It always reaches the events of a chosen period. */
function axisFor({ anyDate, matching }, hasPeriod, pixels) {
  let [start, end] = usualSpan(anyDate.filter(isDated).map((event) => event.time));
  if (hasPeriod)
    for (const { time } of matching) [start, end] = [Math.min(start, time), Math.max(end, time)];
  const unit =
    UNITS.find(({ barOf }) => barOf(end) - barOf(start) < pixels / LEAST_BAR_PIXELS) ??
    UNITS.at(-1);
  const [first, last] = [unit.barOf(start), unit.barOf(end)];
  const padding = Math.max(0, Math.ceil((LEAST_BARS - (last - first + 1)) / 2));
  return { unit, first: first - padding, last: last + padding };
}

function drawTimeline({ state, filtered }, previous) {
  if (filtered === previous?.filtered) return;
  const { anyDate, period } = filtered;
  const dated = anyDate.filter(isDated);
  axis = dated.length
    ? axisFor(filtered, state.from || state.to, select("#bars").clientWidth)
    : null;
  if (!axis) {
    for (const part of ["#bars", "#ticks"]) select(part).replaceChildren();
    select("#timeline-note").textContent = "No dated events";
    return;
  }
  const { unit, first, last } = axis;
  const bars = Array.from({ length: last - first + 1 }, (_, n) => ({
    number: first + n,
    events: [],
  }));
  for (const event of dated) bars[unit.barOf(event.time) - first]?.events.push(event);
  filledBars = bars.filter((bar) => bar.events.length).map((bar) => bar.number);
  const tallest = Math.max(...bars.map((bar) => bar.events.length));
  select("#bars").replaceChildren(...bars.map((bar) => barElement(bar, tallest, period)));
  const barOfDay = (day, open) => (day ? unit.barOf(secondsOf(day)) : open);
  if (state.from || state.to) markPeriod(barOfDay(state.from, first), barOfDay(state.to, last));
  drawTicks();
  const advice = matchMedia("(pointer: coarse)").matches
    ? `tap a ${unit.name} to choose it`
    : "click or drag to choose a period";
  const beyond = dated.length - bars.reduce((sum, bar) => sum + bar.events.length, 0);
  select("#timeline-note").textContent = sentence(
    `Events per ${unit.name}, at most ${number(tallest)}`,
    periodInWords(state) || advice,
    beyond && `${number(beyond)} far earlier or later`,
    dated.length < anyDate.length && `${number(anyDate.length - dated.length)} undated`,
  );
}

function daysOfBars(firstBar, lastBar) {
  return {
    from: isoDay(axis.unit.startOf(firstBar)),
    to: isoDay(axis.unit.startOf(lastBar + 1) - DAY),
  };
}

function barElement(bar, tallest, [start, stop]) {
  const counts = countBy(bar.events, ({ time, legend }) =>
    time >= start && time < stop ? legend : null,
  );
  const parts = [...legend, null]
    .filter((entry) => counts.has(entry))
    .map((entry) => {
      const part = element("i", { className: entry ? "" : "outside" });
      part.dataset.count = counts.get(entry);
      part.style.flexGrow = counts.get(entry);
      part.style.background = entry?.colour ?? OUTSIDE_PERIOD;
      return part;
    });
  const stack = element("span", {}, parts);
  stack.style.height = parts.length ? `max(3px, ${(100 * bar.events.length) / tallest}%)` : 0;
  const title = `${periodInWords(daysOfBars(bar.number, bar.number))}: ${plural(bar.events.length, "event")}`;
  return element("div", { title }, stack);
}

function markPeriod(firstBar, lastBar) {
  [...select("#bars").children].forEach((node, n) => {
    node.classList.toggle("chosen", axis.first + n >= firstBar && axis.first + n <= lastBar);
  });
}

function drawTicks() {
  const { unit, first, last } = axis;
  const count = last - first + 1;
  const barPixels = select("#bars").clientWidth / count;
  const step =
    unit.tickSteps.find((each) => each * barPixels >= TICK_PIXELS) ?? unit.tickSteps.at(-1);
  // Ticks of months and years fall on round dates. Others go through the first events.
  const origin = unit.hasRoundDates && count > LEAST_BARS + 1 ? 0 : filledBars[0];
  const ticks = [];
  for (let bar = first; bar <= last; bar++) {
    if ((bar - origin) % step) continue;
    const share = (bar - first + 0.5) / count;
    const label = element("span", {}, unit.label(unit.startOf(bar)));
    const tick = element("div", {}, label);
    tick.style.left = `${100 * share}%`;
    // A label is centred on its tick. At the left edge it moves right, if the next leaves room.
    if (share * count * barPixels < TICK_PIXELS / 3) {
      if (step * barPixels < 1.3 * TICK_PIXELS) continue;
      label.style.translate = "-8px";
    }
    if ((1 - share) * count * barPixels > TICK_PIXELS / 3) ticks.push(tick);
  }
  select("#ticks").replaceChildren(...ticks);
}

function barAt({ clientX }) {
  const { left, width } = select("#bars").getBoundingClientRect();
  const bar = axis.first + Math.floor(((clientX - left) / width) * (axis.last - axis.first + 1));
  return Math.max(axis.first, Math.min(axis.last, bar));
}

/** Choosing the same bars again gives the period up. */
function chooseBars(one, other) {
  const days = daysOfBars(Math.min(one, other), Math.max(one, other));
  const isChosen = days.from === view.state.from && days.to === view.state.to;
  update(isChosen ? { from: "", to: "" } : days);
}

/** A finger is wider than a bar, so a tap goes to the nearest bar that has events. */
function tapBar(tap) {
  const bar = barAt(tap);
  const nearest = filledBars.reduce((best, each) =>
    Math.abs(each - bar) < Math.abs(best - bar) ? each : best,
  );
  chooseBars(nearest, nearest);
}

function stepPeriod(direction, widen) {
  const { from, to } = view.state;
  const [low, high] = [from || to, to || from].map((day) =>
    day ? axis.unit.barOf(secondsOf(day)) : null,
  );
  const next =
    direction > 0
      ? filledBars.find((bar) => high === null || bar > high)
      : filledBars.findLast((bar) => low === null || bar < low);
  if (next === undefined) return;
  chooseBars(next, widen && low !== null ? (direction > 0 ? low : high) : next);
}

function startTimeline() {
  const node = select("#bars");
  let dragStart = null;
  let isTouch = false;
  // Only a mouse or a pen drags. A finger that moves is scrolling the page, and makes no click.
  node.onpointerdown = (pointer) => {
    isTouch = pointer.pointerType === "touch";
    if (!axis || isTouch || pointer.button) return;
    dragStart = barAt(pointer);
    node.setPointerCapture(pointer.pointerId);
  };
  node.onpointermove = (pointer) => {
    if (dragStart !== null)
      markPeriod(Math.min(dragStart, barAt(pointer)), Math.max(dragStart, barAt(pointer)));
  };
  node.onpointerup = (pointer) => {
    if (dragStart !== null) chooseBars(dragStart, barAt(pointer));
    dragStart = null;
  };
  node.onpointercancel = () => {
    dragStart = null;
    drawTimeline(view, null);
  };
  node.onclick = (tap) => axis && isTouch && tapBar(tap);
  node.onkeydown = (press) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
    if (!axis || press.altKey || press.metaKey) return;
    if (direction) stepPeriod(direction, press.shiftKey);
    else if (press.key === "Escape" && !view.open) update({ from: "", to: "" });
  };
  onChange(drawTimeline);
  new ResizeObserver(() => drawTimeline(view, null)).observe(node);
}
