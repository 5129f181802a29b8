// The page's columns of data as one record per event, and the words for their numbers and dates.

const DAY = 86400; // seconds
const GREY = "#98a2b3";

const number = new Intl.NumberFormat("en").format;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const sentence = (...parts) => parts.filter(Boolean).join(" · ");
// Times are wall clocks, kept as if they were UTC so that no zone shifts them.
const isoMinute = (seconds) =>
  new Date(1000 * seconds).toISOString().slice(0, 16).replace("T", " ");
const isoDay = (seconds) => isoMinute(seconds).slice(0, 10);
const secondsOf = (day) => Date.parse(day) / 1000;

function countBy(items, keyOf) {
  const counts = new Map();
  for (const item of items) {
    const key = keyOf(item);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

/** A map from each type to its legend entry, commonest first. Types past the palette share one. */
function legendEntries(types) {
  const counts = countBy(types, (type) => type);
  const named = [...counts.keys()].filter((type) => type !== null);
  named.sort((a, b) => counts.get(b) - counts.get(a) || (a < b ? -1 : 1));
  const rest = {
    key: "…",
    name: plural(named.length - PALETTE.length, "other type"),
    colour: "#5b6578",
  };
  const entries = new Map(
    named.map((name, rank) => [
      name,
      rank < PALETTE.length ? { key: name, name, colour: PALETTE[rank] } : rest,
    ]),
  );
  const untyped = { key: "", name: "untyped", colour: named.length ? GREY : PALETTE[0] };
  return counts.has(null) ? entries.set(null, untyped) : entries;
}

const legendOfType = legendEntries(data.type);
const legend = [...new Set(legendOfType.values())];

function swatch(colour) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

/** The positions of an event's entries in a group of ragged columns. */
function positions({ offsets }, row) {
  return Array.from({ length: offsets[row + 1] - offsets[row] }, (_, n) => offsets[row] + n);
}

/** Points are stored as whole steps, each from the point before. This gives back degrees. */
function unpacked(points) {
  const degrees = (steps) => {
    let sum = 0;
    return Float64Array.from(steps, (step) => (sum += step) / 10 ** points.digits);
  };
  return { ...points, lat: degrees(points.lat), lon: degrees(points.lon) };
}

const geotags = unpacked(data.geotags);
const pointsOf = (group, row) =>
  positions(group, row).map((at) => ({ lat: group.lat[at], lon: group.lon[at] }));

/** Largest first. `row` is the event's position in the columns of `data`. */
const events = data.id.map((id, row) => ({
  id,
  row,
  name: data.name[row],
  type: data.type[row],
  legend: legendOfType.get(data.type[row]),
  probability: data.probability?.[row] ?? null,
  confidence: data.confidence?.[row] ?? null,
  time: data.time[row],
  photos: data.photos[row],
  locations: data.locations.offsets[row + 1] - data.locations.offsets[row],
  lat: data.lat[row],
  lon: data.lon[row],
}));

/** `words` and `descriptions`, each with one text per event. `inflateTexts` fills it in. */
const texts = {};

async function inflateTexts() {
  const binary = atob(data.text.gzipped);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  Object.assign(texts, await new Response(stream).json());
}

const isPlaced = (event) => event.lat !== null;
const isDated = (event) => event.time !== null;
const anyHas = (key) => events.some((event) => event[key] !== null);
