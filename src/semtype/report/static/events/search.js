// Finding typed words and phrases in the events' text.

// Unicode does not split these into a letter and an accent.
const PLAIN_LETTERS = {
  ø: "o",
  ł: "l",
  đ: "d",
  ħ: "h",
  ı: "i",
  ŧ: "t",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ς: "σ",
};
const UNDECOMPOSED = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
const EVENTS_PER_BATCH = 500;
const EXCERPT_MARGIN = 40; // characters

/** Text without case, accents or punctuation. Line breaks stay, so that no phrase spans two texts. */
function folded(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(UNDECOMPOSED, (letter) => PLAIN_LETTERS[letter])
    .replace(/[\p{P}\t\r]/gu, " ")
    .replace(/  +/g, " ");
}

/** The words and quoted phrases of a search. Phones type curly quotes. */
function searchTerms(search) {
  const terms = search.replace(/[“”„«»]/g, '"').match(/"[^"]*"?|[^\s"]+/g) ?? [];
  return terms.map((term) => folded(term).trim()).filter(Boolean);
}

function allText(event) {
  const { row } = event;
  return [
    event.name,
    data.place[row],
    event.type,
    isDated(event) && isoDay(event.time),
    texts.words[row],
    texts.descriptions[row],
    data.tags[row],
    [...data.reasons, ...data.others].map(([, values]) => values[row]),
    event.id,
    positions(data.listed, row).map((at) => data.listed.photo_id[at]),
  ]
    .flat(2)
    .filter(Boolean)
    .join("\n");
}

const foldedText = (event) => (event.foldedText ??= folded(allText(event)));

/** Folding a large report takes a second or two, so it starts as the reader turns to the search box. */
function foldAhead(start = 0) {
  events.slice(start, start + EVENTS_PER_BATCH).forEach(foldedText);
  if (start + EVENTS_PER_BATCH < events.length) setTimeout(foldAhead, 0, start + EVENTS_PER_BATCH);
}

function hasTerms(event, terms, namesOnly) {
  if (!terms.length) return true;
  const text = namesOnly ? (event.foldedName ??= folded(event.name)) : foldedText(event);
  return terms.every((term) => text.includes(term));
}

/** Why an event was found: [before, match, after] for the first term that is not in `visible`. */
function excerpt(event, terms, visible) {
  const term = terms.find((each) => !folded(visible).includes(each));
  const line =
    term &&
    allText(event)
      .split("\n")
      .find((each) => folded(each).includes(term));
  if (!line) return null;
  const foldedStart = folded(line).indexOf(term);
  const [start, stop] = [
    unfoldedLength(line, foldedStart + 1) - 1,
    unfoldedLength(line, foldedStart + term.length),
  ];
  const [before, after] = [line.slice(0, start), line.slice(stop)];
  return [
    before.length > EXCERPT_MARGIN
      ? `…${before.slice(-EXCERPT_MARGIN).replace(/^\S* /, "")}`
      : before,
    line.slice(start, stop),
    after.length > EXCERPT_MARGIN
      ? `${after.slice(0, EXCERPT_MARGIN).replace(/ \S*$/, "")}…`
      : after,
  ];
}

/** How much of a text it takes to make so many folded characters, by bisection. */
function unfoldedLength(text, foldedLength) {
  let [low, high] = [0, text.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (folded(text.slice(0, middle)).length < foldedLength) low = middle + 1;
    else high = middle;
  }
  return low;
}
