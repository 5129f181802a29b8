// One event in full: what the model or the detector went on, its places and its photos.

const MOST_MODES_LISTED = 5;
const [IN_FAVOUR, AGAINST] = ["#66748c", "#e59a94"];

/** The positions of an event's entries in a ragged group of columns. */
function positions({ offsets }, row) {
  return Array.from({ length: offsets[row + 1] - offsets[row] }, (_, n) => offsets[row] + n);
}

function pointsOf(group, row) {
  return positions(group, row).map((at) => project(group.lat[at], group.lon[at]));
}

const viewName = (view) => view.replace(/[_-]/g, " ");
const chip = (text) => element("span", { className: "chip" }, text);
const chips = (words) => element("div", { className: "chips" }, words.map(chip));

function meter(name, share, colour) {
  const fill = element("i");
  Object.assign(fill.style, { width: percent(Math.min(1, Math.abs(share))), background: colour });
  const track = element("span", { className: "track" }, fill);
  const cells = [element("span", { title: name }, name), track, element("b", {}, percent(share))];
  return element("div", { className: "meter" }, cells);
}

function likeliestTypes({ row }, colourOf) {
  if (!data.likeliest) return [];
  const { names, types, confidences } = data.likeliest;
  const meters = types[row].map((n, rank) => meter(names[n], confidences[row][rank], colourOf(names[n])));
  return meters.filter((_, rank) => rank < 2 || confidences[row][rank] >= 0.01);
}

function evidence({ row }) {
  if (data.views?.[row] === "none") return ["None: this is only how common each type is."];
  const [shares, why] = [new Map(data.shares), new Map(data.why)];
  const parts = [...new Set([...shares.keys(), ...why.keys()])].flatMap((view) => {
    const [share, reasons] = [shares.get(view)?.[row], why.get(view)?.[row]];
    if (!share && !reasons?.length) return [];
    return [share != null ? meter(viewName(view), share, share < 0 ? AGAINST : IN_FAVOUR) : viewName(view), chips(reasons ?? [])];
  });
  return parts.length || !data.views?.[row] ? parts : [viewName(data.views[row])];
}

function places({ row, photos }) {
  const { modes, geotags } = data;
  const all = positions(modes, row);
  const lines = all.slice(0, MOST_MODES_LISTED).map((at, rank) => {
    const where = `${modes.lat[at].toFixed(4)}, ${modes.lon[at].toFixed(4)}`;
    const pin = element("i", { className: "mode" }, `${rank + 1}`);
    return element("div", {}, pin, ` ${where} · ${plural(modes.photos[at], "photo")}`);
  });
  const [drawn, points] = [positions(geotags, row).length, geotags.points[row]];
  const notes = [
    all.length > lines.length && `${plural(all.length - lines.length, "more location")}`,
    `${number(geotags.photos[row])} of ${plural(photos, "photo")} geotagged`,
    drawn < points && `${number(drawn)} of their ${number(points)} points drawn`,
  ];
  return [...lines, element("div", { className: "hint" }, notes.filter(Boolean).join(" · "))];
}

function photoList({ row, photos }) {
  const { listed } = data;
  const items = positions(listed, row).map((at) => {
    const [taken, score] = [listed.taken[at], listed.score?.[at]];
    const name = listed.title[at] || listed.photo_id[at] || "untitled";
    const about = [taken !== null && moment(taken), listed.user[at], listed.tags[at].join(", ")];
    const reason = [listed.reason?.[at], score != null && `score ${score.toFixed(2)}`];
    const line = (parts, className) => element("div", { className }, parts.filter(Boolean).join(" · "));
    const title = element("div", { title: listed.photo_id[at] ?? "" }, name);
    return element("li", {}, title, line(about, "hint"), line(reason, "reason"));
  });
  if (!items.length) return [];
  const note = items.length < photos && `${items.length} of ${number(photos)}, spread over the event`;
  const list = element("ul", { className: "photos", tabIndex: 0 }, items);
  return [note && element("div", { className: "hint" }, note), list];
}

function detail(event, colourOf) {
  const { row } = event;
  const [first, last] = [data.first[row], data.last[row]];
  const period = first === null ? [] : [...new Set([moment(first), moment(last)])];
  const sections = [
    ["Type", likeliestTypes(event, colourOf)],
    ["Evidence", evidence(event)],
    ["Top tags", data.tags[row].length ? [chips(data.tags[row])] : []],
    ["Taken", [period.join(" to ")]],
    ["People", [data.users[row] && plural(data.users[row], "photographer")]],
    ["Places", places(event)],
    ...data.facts.map(([name, values]) => [name, [values[row]]]),
    ["Event id", [event.id]],
    ["Photos", photoList(event)],
  ];
  const filled = sections.filter(([, parts]) => parts.some(Boolean));
  const entries = filled.flatMap(([name, parts]) => [element("dt", {}, name), element("dd", {}, parts)]);
  return element("dl", { className: "detail" }, entries);
}
