// The table: a page of rows, one of which may be open.

const percentCell = (key) => (event) => event[key] !== null && percent(event[key]);
const varies = (key) => events.some((event) => event[key] !== events[0][key]);
// Where few events have several locations, each says so under its name.
const HAS_LOCATIONS_COLUMN =
  events.filter((event) => event.locations > 1).length >= Math.max(1, events.length / 5);

/** A column that would say nothing, such as photos that are always 1, leaves its room to the names. */
const COLUMNS = [
  { key: "name", title: "Event", cell: nameCell, shown: true },
  {
    key: "probability",
    title: "Prob.",
    about: "Probability that it is an event",
    descending: true,
    cell: percentCell("probability"),
    shown: anyHas("probability"),
  },
  { key: "type", title: "Type", cell: typeCell, shown: anyHas("type") },
  {
    key: "confidence",
    title: "Conf.",
    about: "Confidence in the type",
    descending: true,
    cell: percentCell("confidence"),
    shown: anyHas("confidence"),
  },
  {
    key: "time",
    title: "Date",
    cell: (event) => isDated(event) && isoDay(event.time),
    shown: anyHas("time"),
  },
  {
    key: "locations",
    title: "Locations",
    about: "Places where its photos gather",
    descending: true,
    cell: (event) => number(event.locations),
    shown: HAS_LOCATIONS_COLUMN,
  },
  {
    key: "photos",
    title: "Photos",
    descending: true,
    cell: (event) => number(event.photos),
    shown: varies("photos") || events[0]?.photos > 1,
  },
].filter(({ shown }) => shown);

function typeCell(event) {
  return [swatch(event.legend.colour), event.type ?? "untyped"];
}

/** The name, over the place and some keywords; after a search, over the text that matched. */
function nameCell(event) {
  const { name, row } = event;
  const place = sentence(
    !HAS_LOCATIONS_COLUMN && event.locations > 1 && plural(event.locations, "location"),
    data.place[row] !== name && data.place[row],
  );
  const visible = sentence(name, place, event.type, isDated(event) && isoDay(event.time));
  const match = excerpt(event, view.filtered.terms, visible);
  const about = match
    ? hint([place && `${place} · `, match[0], element("mark", {}, match[1]), match[2]])
    : element("div", { className: "hint one-line" }, sentence(place, keywords(event).join(", ")));
  return [element("button", {}, name), about];
}

function keywords({ name, row }) {
  const tags = data.tags[row].filter((tag) => !name.split(", ").includes(tag));
  return tags.length ? tags : (data.reasons[0]?.[1][row] ?? []);
}

function startTable() {
  for (const column of COLUMNS) {
    const onclick = () => {
      const { sort, descending } = view.order;
      update({
        sort: column.key,
        descending: sort === column.key ? !descending : Boolean(column.descending),
      });
    };
    const button = element("button", { onclick, title: column.about ?? "" }, column.title);
    column.header = element("th", { className: column.key, scope: "col" }, button);
    select("#list thead tr").append(column.header);
  }
  select("#previous").onclick = () => turnPage(-1);
  select("#next").onclick = () => turnPage(1);
  addEventListener("keydown", (press) => {
    const clearsSearch = press.target === INPUTS.search && press.target.value;
    if (press.key === "Escape" && view.open && !clearsSearch) update({ open: "" });
  });
  onChange(drawTable);
}

function turnPage(step) {
  update({ page: view.page + step });
  select("#list thead").scrollIntoView({ block: "nearest" });
  // A button that has just been disabled would drop the keyboard's place.
  const [pressed, other] = step > 0 ? ["#next", "#previous"] : ["#previous", "#next"];
  if (select(pressed).disabled) select(other).focus({ preventScroll: true });
}

function rowsOf(event, isOpen) {
  const cells = COLUMNS.map(({ key, title, cell }) => {
    const node = element("td", { className: key }, cell(event));
    node.dataset.title = title; // phones show no columns, so each cell names itself
    return node;
  });
  const onclick = () => update({ open: isOpen ? "" : event.id });
  const row = element(
    "tr",
    { id: `row-${event.row}`, className: isOpen ? "event open" : "event", onclick },
    cells,
  );
  row.querySelector("button").setAttribute("aria-expanded", isOpen);
  return isOpen
    ? [row, element("tr", {}, element("td", { colSpan: cells.length }, detail(event)))]
    : [row];
}

function drawTable({ state, filtered, order, rows, page, open }, previous) {
  const start = page * PAGE_ROWS;
  const stop = Math.min(start + PAGE_ROWS, rows.length);
  select("#list tbody").replaceChildren(
    ...rows.slice(start, stop).flatMap((event) => rowsOf(event, event === open)),
  );
  for (const { key, header } of COLUMNS) {
    header.setAttribute(
      "aria-sort",
      key !== order.sort ? "none" : order.descending ? "descending" : "ascending",
    );
  }
  const range = `${number(start + 1)}–${number(stop)} of ${plural(rows.length, "event")}`;
  select("#count").textContent = rows.length ? range : "No events";
  for (const [button, disabled] of [
    ["#previous", start === 0],
    ["#next", stop === rows.length],
  ]) {
    Object.assign(select(button), { disabled, hidden: rows.length <= PAGE_ROWS });
  }
  const searchIsPartial = filtered.terms.length && !state.namesOnly && data.text.incomplete;
  select("#list-note").textContent = [
    filtered.period[0] >= filtered.period[1] && "The period ends before it begins.",
    !events.length && data.notes.join(" "), // why nothing was found
    !rows.length && events.length && "No event passes these filters.",
    searchIsPartial &&
      `Only part of the text of ${plural(data.text.incomplete, "event")} fitted into this file.`,
  ]
    .filter(Boolean)
    .join(" ");

  document.body.classList.toggle("has-open-event", Boolean(open));
  const sameRows = rows === previous?.rows && page === previous.page;
  if (!sameRows) select("#list .scroll").scrollTop = 0;
  if (open) revealRow(open, "start");
  else if (sameRows && previous.open) revealRow(previous.open, "nearest");
}

/** Drawing replaces the rows, so the keyboard's place has to be given back. */
function revealRow(event, block) {
  const row = select(`#row-${event.row}`);
  row.scrollIntoView({ block });
  row.querySelector("button").focus({ preventScroll: true });
}
