// The events page: one set of filters and one chosen event, shown by the map, timeline and table.

const PAGE_ROWS = 50;

/** The legend's entries, commonest first. Types beyond the palette share one. */
function kindsOf(types) {
  const counts = new Map();
  for (const type of types) counts.set(type, (counts.get(type) ?? 0) + 1);
  const named = [...counts.keys()].filter((type) => type !== null);
  named.sort((a, b) => counts.get(b) - counts.get(a) || (a < b ? -1 : 1));
  const other = { name: `${named.length - PALETTE.length} other types`, colour: "#5b6578" };
  const kinds = new Map(named.map((name, n) => [name, PALETTE[n] ? { name, colour: PALETTE[n] } : other]));
  const untyped = named.length ? { name: "untyped", colour: GREY } : { name: "events", colour: PALETTE[0] };
  return counts.has(null) ? kinds.set(null, untyped) : kinds;
}

const kindOfType = kindsOf(data.type);
const kinds = [...new Set(kindOfType.values())];
const colourOf = (type) => kindOfType.get(type)?.colour ?? GREY;
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

const events = data.id.map((id, row) => ({
  id,
  row,
  label: data.label[row],
  type: data.type[row],
  kind: kindOfType.get(data.type[row]),
  confidence: data.confidence?.[row] ?? null,
  time: data.time[row],
  photos: data.photos[row],
  ...(data.lat[row] !== null && project(data.lat[row], data.lon[row])),
}));
const isPlaced = (event) => "x" in event;

/** What a search looks through, put together when the first search needs it. */
function searchText(event) {
  const { row } = event;
  event.text ??= folded([
    event.id, event.label, event.type, data.place[row], event.time !== null ? day(event.time) : "",
    data.tags[row], [...data.why, ...data.facts].map(([, values]) => values[row]),
    positions(data.listed, row).map((at) => [data.listed.title[at], data.listed.user[at]]),
  ].flat(2).join("\n"));
  return event.text;
}

function nameCell({ label, row }) {
  const reasons = data.why.flatMap(([, values]) => values[row]).slice(0, 8);
  const others = data.tags[row].filter((tag) => !label.split(", ").includes(tag));
  const words = (reasons.length ? reasons : others).join(", ");
  const about = [data.place[row], words].filter(Boolean).join(" · ");
  return [element("button", { className: "name" }, label), element("div", { className: "hint" }, about)];
}

function swatch(colour) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

const COLUMNS = [
  { key: "label", title: "Event", cell: nameCell },
  { key: "type", title: "Type", cell: (e) => [swatch(e.kind.colour), e.type ?? "untyped"] },
  { key: "confidence", title: "Conf.", falling: true, cell: (e) => e.confidence !== null && percent(e.confidence) },
  { key: "time", title: "Date", cell: (e) => e.time !== null && day(e.time) },
  { key: "photos", title: "Photos", falling: true, cell: (e) => number(e.photos) },
].filter(({ key }) => key === "label" || events.some((event) => event[key] !== null));

const noFilters = () => ({ words: [], kinds: new Set(), period: null, spot: null });
const state = { ...noFilters(), sort: "photos", falling: true, page: 0, chosen: null };
let sorted = events;
let shown = events;

const map = new EventMap(select("#map canvas"), data.tiles, (picked) => {
  if (picked.length > 1) filter({ spot: new Set(picked) });
  else choose(picked[0] ?? null);
});

function filter(change) {
  const { words, kinds: chosenKinds, period, spot } = Object.assign(state, change, { page: 0 });
  const inPeriod = ({ time }) => time !== null && time >= period[0] && time < period[1];
  const matching = sorted.filter(
    (event) =>
      (!spot || spot.has(event)) &&
      (!period || inPeriod(event)) &&
      words.every((word) => searchText(event).includes(word)),
  );
  shown = matching.filter((event) => !chosenKinds.size || chosenKinds.has(event.kind));
  if (!shown.includes(state.chosen)) state.chosen = null;
  select("#clear").hidden = !(words.length || chosenKinds.size || period || spot);
  drawLegend(matching);
  drawMap();
  drawTable();
  select("#list .scroll").scrollTop = 0;
  drawTimeline(shown, kinds, period, (next) => filter({ period: next }));
}

function sortBy({ key, falling = false }) {
  state.falling = state.sort === key ? !state.falling : falling;
  state.sort = key;
  const isText = key === "label" || key === "type";
  const compare = isText ? new Intl.Collator(undefined, { numeric: true }).compare : (a, b) => a - b;
  const known = events.filter((event) => event[key] !== null);
  known.sort((a, b) => (state.falling ? -1 : 1) * compare(a[key], b[key]));
  sorted = known.concat(events.filter((event) => event[key] === null));
  filter({});
}

function choose(event) {
  state.chosen = event;
  if (event) state.page = Math.floor(shown.indexOf(event) / PAGE_ROWS);
  drawTable();
  const focus = drawMap();
  if (!event) return;
  if (isPlaced(event)) map.fit([event, ...focus.photos, ...focus.modes]);
  const [list, row] = [select("#list .scroll"), select("#list tr.chosen")];
  list.scrollTop = row.offsetTop - select("#list thead").offsetHeight;
  row.querySelector("button").focus({ preventScroll: true });
}

function drawMap() {
  const { chosen } = state;
  const [photos, modes] = [data.geotags, data.modes].map((of) => (chosen ? pointsOf(of, chosen.row) : []));
  const focus = modes.length ? { colour: chosen.kind.colour, photos, modes } : null;
  const others = shown.filter((event) => isPlaced(event) && !(focus && event === chosen));
  map.show(others.sort((a, b) => a.row - b.row), focus);
  select("#map-key").hidden = !focus;
  select("#map-key .photo").style.background = focus?.colour;
  return { photos, modes };
}

function drawLegend(matching) {
  const counts = new Map();
  for (const { kind } of matching) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  for (const kind of kinds) {
    kind.button.ariaPressed = String(state.kinds.has(kind));
    kind.button.querySelector("b").textContent = number(counts.get(kind) ?? 0);
  }
}

function drawTable() {
  const start = state.page * PAGE_ROWS;
  const rows = shown.slice(start, start + PAGE_ROWS).flatMap((event) => {
    const open = event === state.chosen;
    const cells = COLUMNS.map(({ key, cell }) => element("td", { className: key }, cell(event)));
    const onclick = () => choose(open ? null : event);
    const row = element("tr", { className: open ? "event chosen" : "event", onclick }, cells);
    row.querySelector("button").ariaExpanded = String(open);
    if (!open) return [row];
    return [row, element("tr", {}, element("td", { colSpan: cells.length }, detail(event, colourOf)))];
  });
  select("#list tbody").replaceChildren(...rows);
  for (const { key, header } of COLUMNS) {
    header.ariaSort = key !== state.sort ? null : state.falling ? "descending" : "ascending";
  }
  const stop = Math.min(start + PAGE_ROWS, shown.length);
  const range = `${number(start + 1)}–${number(stop)} of ${plural(shown.length, "event")}`;
  select("#count").textContent = shown.length ? range + (state.spot ? " at one spot" : "") : "No events";
  select("#previous").disabled = start === 0;
  select("#next").disabled = stop === shown.length;
}

function turnPage(step) {
  state.page += step;
  drawTable();
  select("#list .scroll").scrollTop = 0;
}

function start() {
  const placed = events.filter(isPlaced);
  const photos = events.reduce((sum, event) => sum + event.photos, 0);
  const cut = events.length < data.total;
  select("#summary").textContent = [
    cut ? `The ${number(events.length)} largest of ${number(data.total)} events` : plural(events.length, "event"),
    plural(photos, "photo"),
    placed.length < events.length && `${number(events.length - placed.length)} without a place on the map`,
  ].filter(Boolean).join(" · ");
  document.body.classList.toggle("no-map", !placed.length);
  document.body.classList.toggle("no-timeline", events.every((event) => event.time === null));

  for (const kind of kinds) {
    const onclick = () => {
      if (!state.kinds.delete(kind)) state.kinds.add(kind);
      filter({});
    };
    const parts = [swatch(kind.colour), element("span", {}, kind.name), element("b")];
    select("#legend").append((kind.button = element("button", { onclick, title: kind.name }, parts)));
  }
  for (const column of COLUMNS) {
    const button = element("button", { onclick: () => sortBy(column) }, column.title);
    column.header = element("th", { className: column.key, scope: "col" }, button);
    select("#list thead tr").append(column.header);
  }
  const fitShown = () => map.fit(shown.filter(isPlaced), 15);
  let typing;
  select("#search").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      filter({ words: folded(target.value).split(/\s+/).filter(Boolean) });
      fitShown();
    }, 120);
  };
  select("#clear").onclick = () => {
    select("#search").value = "";
    filter(noFilters());
  };
  select("#previous").onclick = () => turnPage(-1);
  select("#next").onclick = () => turnPage(1);
  select("#zoom-in").onclick = () => map.zoomBy(1);
  select("#zoom-out").onclick = () => map.zoomBy(-1);
  select("#zoom-all").onclick = fitShown;
  filter({});
  fitShown();
}

start();
