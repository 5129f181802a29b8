// The one state that the filters, map, timeline and table draw from. It lives in the address, after
// the #, so that Back, a reload and a link all restore it. Only `update` changes it.

const PAGE_ROWS = 50;
const NO_FILTERS = {
  search: "",
  namesOnly: false,
  types: [], // keys of legend entries
  from: "", // days, both included
  to: "",
  probability: 0, // the least, in percent
  confidence: 0,
  several: false, // only events with several locations
  spot: "", // south,west,north,east
};
const DEFAULTS = { ...NO_FILTERS, sort: "", descending: false, page: 0, open: "" };
const SORT_KEYS = ["name", "type", "confidence", "probability", "time", "locations", "photos"];
const DEFAULT_ORDER = events.some((event) => event.photos !== events[0].photos)
  ? { sort: "photos", descending: true }
  : { sort: anyHas("time") ? "time" : "name", descending: false };

const listeners = [];
let view = null;
let lastChanged = null;

/** `draw(view, previous)` is called after each change. `previous` is null the first time. */
const onChange = (draw) => listeners.push(draw);

/** Change some of the state. The open event closes unless it is named, as it may leave the page. */
function update(change) {
  const page = "open" in change ? view.page : 0;
  const state = { ...view.state, page, open: "", ...change };
  const address = new URL(location.href);
  address.hash = encodeState(state);
  if (address.href === location.href) return;
  // Changes to one thing in a row, such as the keys of a search, are one step of history.
  const changed = Object.keys(change).join();
  history[changed === lastChanged ? "replaceState" : "pushState"](null, "", address);
  lastChanged = changed;
  drawState(state);
}

function restoreState() {
  lastChanged = null;
  drawState(decodeState(location.hash.slice(1)));
}

function drawState(state) {
  const previous = view;
  view = viewOf(state, previous);
  for (const draw of listeners) draw(view, previous);
}

function encodeState(state) {
  const changed = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  return new URLSearchParams(
    changed.flatMap(([key, value]) => [value].flat().map((each) => [key, each])),
  );
}

function decodeState(text) {
  const given = new URLSearchParams(text);
  const state = { ...DEFAULTS };
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    if (!given.has(key)) continue;
    if (Array.isArray(fallback)) state[key] = given.getAll(key);
    else if (typeof fallback === "boolean") state[key] = given.get(key) === "true";
    else if (typeof fallback === "number") state[key] = Math.max(0, parseInt(given.get(key)) || 0);
    else state[key] = given.get(key);
  }
  // An address may have been edited, or be that of an earlier report of the same name.
  state.types = state.types.filter((key) => legend.some((entry) => entry.key === key));
  if (!SORT_KEYS.includes(state.sort)) state.sort = "";
  for (const end of ["from", "to"]) {
    if (!/^\d{4}-\d\d-\d\d$/.test(state[end]) || Number.isNaN(secondsOf(state[end])))
      state[end] = "";
  }
  return state;
}

/** All that follows from a state. */
function viewOf(state, previous) {
  const filters = JSON.stringify(Object.keys(NO_FILTERS).map((key) => state[key]));
  const filtered =
    filters === previous?.filtered.filters
      ? previous.filtered
      : { filters, ...applyFilters(state) };
  const order = state.sort ? { sort: state.sort, descending: state.descending } : DEFAULT_ORDER;
  const unchanged =
    filtered === previous?.filtered && JSON.stringify(order) === JSON.stringify(previous.order);
  const rows = unchanged ? previous.rows : sorted(filtered.matching, order);
  const position = state.open ? rows.findIndex((event) => event.id === state.open) : -1;
  const lastPage = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = position < 0 ? Math.min(state.page, lastPage) : Math.floor(position / PAGE_ROWS);
  return { state, filtered, order, rows, page, open: rows[position] ?? null };
}

/** The legend counts events of any type, and the timeline shows those of any date. */
function applyFilters(state) {
  const terms = searchTerms(state.search);
  const [south, west, north, east] = state.spot.split(",").map(Number);
  const period = [
    state.from ? secondsOf(state.from) : -Infinity,
    state.to ? secondsOf(state.to) + DAY : Infinity,
  ];
  const reaches = (event, key) => Math.round(100 * event[key]) >= state[key];
  const atSpot = ({ lat, lon }) =>
    lat !== null && lat >= south && lat <= north && lon >= west && lon <= east;
  const inPeriod = ({ time }) =>
    !(state.from || state.to) || (time !== null && time >= period[0] && time < period[1]);
  const ofType = (event) => !state.types.length || state.types.includes(event.legend.key);
  const candidates = events.filter(
    (event) =>
      reaches(event, "probability") &&
      reaches(event, "confidence") &&
      (!state.several || event.locations > 1) &&
      (!state.spot || atSpot(event)) &&
      hasTerms(event, terms, state.namesOnly),
  );
  const anyDate = candidates.filter(ofType);
  return {
    terms,
    period,
    anyType: candidates.filter(inPeriod),
    anyDate,
    matching: anyDate.filter(inPeriod),
  };
}

/** Events without a value come last, whichever the direction. */
function sorted(matching, { sort, descending }) {
  const isText = sort === "name" || sort === "type";
  const compare = isText
    ? new Intl.Collator(undefined, { numeric: true }).compare
    : (a, b) => a - b;
  const known = matching.filter((event) => event[sort] !== null);
  known.sort((a, b) => (descending ? -1 : 1) * compare(a[sort], b[sort]));
  return known.concat(matching.filter((event) => event[sort] === null));
}
