// One event in full: what the model or the detector went on, its places and its photos.

const MOST_LOCATIONS_LISTED = 5;
const MOST_DESCRIPTIONS = 3;
const [IN_FAVOUR, AGAINST] = ["#66748c", "#e59a94"];

const viewName = (view) => view.replace(/[_-]/g, " ");
const hint = (text) => element("div", { className: "hint" }, text);
const chip = (text) => element("span", { className: "chip" }, text);
const chips = (words) => element("div", { className: "chips" }, words.map(chip));

function meter(name, share, colour) {
  const fill = element("i");
  Object.assign(fill.style, { width: percent(Math.min(1, Math.abs(share))), background: colour });
  const track = element("span", { className: "track" }, fill);
  const cells = [element("span", { title: name }, name), track, element("b", {}, percent(share))];
  return element("div", { className: "meter" }, cells);
}

function likeliestTypes({ row }) {
  if (!data.likeliest) return [];
  const { names, types, confidences } = data.likeliest;
  if (!confidences[row][0]) return [];
  const colourOf = (type) => legendOfType.get(type)?.colour ?? GREY;
  const meters = types[row].map((n, rank) =>
    meter(names[n], confidences[row][rank], colourOf(names[n])),
  );
  return meters.filter((_, rank) => rank < 2 || confidences[row][rank] >= 0.01);
}

function evidence({ row }) {
  if (data.views?.[row] === "none") return ["None: this is only how common each type is."];
  const [shares, reasons] = [new Map(data.shares), new Map(data.reasons)];
  const parts = [...new Set([...shares.keys(), ...reasons.keys()])].flatMap((source) => {
    const [share, features] = [shares.get(source)?.[row], reasons.get(source)?.[row] ?? []];
    if (!share && !features.length) return [];
    const name = viewName(source);
    return [
      share == null ? name : meter(name, share, share < 0 ? AGAINST : IN_FAVOUR),
      chips(features),
    ];
  });
  return parts.length || !data.views?.[row] ? parts : [viewName(data.views[row])];
}

function places(event) {
  const { row } = event;
  const degrees = (lat, lon) => `${lat.toFixed(4)}, ${lon.toFixed(4)}`;
  const all = positions(data.locations, row);
  const lines = all.slice(0, MOST_LOCATIONS_LISTED).map((at, rank) => {
    const { lat, lon, photos } = data.locations;
    const pin = element("i", { className: "rank" }, `${rank + 1}`);
    return element(
      "div",
      {},
      pin,
      ` ${degrees(lat[at], lon[at])} · ${plural(photos[at], "photo")}`,
    );
  });
  const drawnAt = isPlaced(event) && degrees(event.lat, event.lon);
  const isFirstLocation = lines[0]?.textContent.includes(drawnAt);
  const [drawn, points] = [positions(geotags, row).length, geotags.points[row]];
  const note = sentence(
    all.length > lines.length && plural(all.length - lines.length, "more location"),
    `${number(geotags.photos[row])} of ${plural(event.photos, "photo")} geotagged`,
    drawn < points && `${number(drawn)} of their ${number(points)} points drawn`,
  );
  const own = sentence(data.place[row], !isFirstLocation && drawnAt);
  return [own && element("div", {}, swatch(event.legend.colour), own), ...lines, hint(note)];
}

function descriptions({ row }) {
  const lines = texts.descriptions[row].split("\n").filter((line) => line.trim());
  if (!lines.length) return [];
  const paragraphs = lines.slice(0, MOST_DESCRIPTIONS).map((line) => element("p", {}, line));
  const more =
    lines.length > MOST_DESCRIPTIONS &&
    hint(`and ${plural(lines.length - MOST_DESCRIPTIONS, "more line")}`);
  return [element("div", { className: "descriptions" }, paragraphs), more];
}

function photoList({ row, photos }) {
  const { listed } = data;
  const items = positions(listed, row).map((at) => {
    const [taken, score] = [listed.taken[at], listed.score?.[at]];
    const title = listed.title[at] || listed.photo_id[at] || "untitled";
    const about = sentence(
      taken !== null && isoMinute(taken),
      listed.user[at],
      listed.tags[at].join(", "),
    );
    const reason = sentence(listed.reason?.[at], score != null && `score ${score.toFixed(2)}`);
    const heading = element("div", { title: listed.photo_id[at] ?? "" }, title);
    return element("li", {}, heading, hint(about), element("div", { className: "reason" }, reason));
  });
  if (!items.length) return [];
  const note =
    items.length < photos && hint(`${items.length} of ${number(photos)}, spread over the event`);
  return [note, element("ul", { className: "photo-list", tabIndex: 0 }, items)];
}

function detail(event) {
  const { row, probability } = event;
  const times = [data.start[row], data.end[row]].filter((time) => time !== null).map(isoMinute);
  const sections = [
    ["Probability", [probability !== null && meter("that it is an event", probability, IN_FAVOUR)]],
    ["Type", likeliestTypes(event)],
    ["Evidence", evidence(event)],
    ["Top tags", [data.tags[row].length && chips(data.tags[row])]],
    ["Description", descriptions(event)],
    ["When", [[...new Set(times)].join(" to ")]],
    ["Where", places(event)],
    ["People", [data.photographers[row] && plural(data.photographers[row], "photographer")]],
    ...data.others.map(([name, values]) => [name.replaceAll("_", " "), [values[row]]]),
    ["Event id", [event.id]],
    ["Photos", photoList(event)],
  ];
  const filled = sections.filter(([, parts]) => parts.some(Boolean));
  const entries = filled.flatMap(([name, parts]) => [
    element("dt", {}, name),
    element("dd", {}, parts),
  ]);
  return element("dl", { className: "detail" }, entries);
}
