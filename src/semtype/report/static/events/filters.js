// The filters' controls, the legend, and a chip that undoes each filter in force.

const TYPING_PAUSE_MS = 150;
const INPUTS = {
  search: select("#search"),
  namesOnly: select("#names-only"),
  from: select("#from"),
  to: select("#to"),
  probability: select("#probability"),
  confidence: select("#confidence"),
  several: select("#several"),
};
const typing = new Map(); // timers of the inputs that the reader is still typing in

function valueOf(input) {
  return { checkbox: input.checked, "select-one": Number(input.value) }[input.type] ?? input.value;
}

function commitInput(key) {
  clearTimeout(typing.get(key));
  typing.delete(key);
  if (valueOf(INPUTS[key]) !== view.state[key]) update({ [key]: valueOf(INPUTS[key]) });
}

function startFilters() {
  select("#filters").onsubmit = (submit) => submit.preventDefault();
  for (const [key, input] of Object.entries(INPUTS)) {
    input.onblur = () => typing.has(key) && commitInput(key);
    input.oninput = () => {
      if (!["search", "date"].includes(input.type)) return commitInput(key);
      clearTimeout(typing.get(key));
      typing.set(key, setTimeout(commitInput, TYPING_PAUSE_MS, key));
    };
  }
  INPUTS.search.addEventListener("focus", () => foldAhead(), { once: true });
  select("#period").hidden = !anyHas("time");
  INPUTS.probability.parentNode.hidden = !anyHas("probability");
  INPUTS.confidence.parentNode.hidden = !anyHas("confidence");
  INPUTS.several.parentNode.hidden = !events.some((event) => event.locations > 1);
  select("#clear").onclick = () => undoFilter(NO_FILTERS);

  select("#legend").hidden = !anyHas("type");
  for (const entry of legend) {
    const onclick = () => {
      const others = view.state.types.filter((key) => key !== entry.key);
      update({ types: others.length < view.state.types.length ? others : [...others, entry.key] });
    };
    const parts = [swatch(entry.colour), element("span", {}, entry.name), element("b")];
    entry.button = element("button", { onclick, title: entry.name }, parts);
    select("#legend").append(entry.button);
  }
  onChange(drawFilters);
}

/** The pressed button is about to go, so the keyboard moves on to the next thing in the list. */
function undoFilter(change) {
  update(change);
  (select("#chips button") ?? select("#list th button")).focus({ preventScroll: true });
}

function drawFilters({ state, filtered }, previous) {
  for (const [key, input] of Object.entries(INPUTS)) {
    if (typing.has(key) || valueOf(input) === state[key]) continue;
    input[input.type === "checkbox" ? "checked" : "value"] = state[key];
  }
  if (filtered === previous?.filtered) return;
  const counts = countBy(filtered.anyType, (event) => event.legend);
  for (const entry of legend) {
    entry.button.setAttribute("aria-pressed", state.types.includes(entry.key));
    entry.button.querySelector("b").textContent = number(counts.get(entry) ?? 0);
  }
  const chips = filtersInForce(state).map(([text, keys]) => {
    const onclick = () => undoFilter(Object.fromEntries(keys.map((key) => [key, NO_FILTERS[key]])));
    const button = element("button", { onclick }, element("span", {}, text));
    button.setAttribute("aria-label", `Undo filter: ${text}`);
    return button;
  });
  select("#chips").replaceChildren(...chips);
  select("#applied").hidden = !chips.length;
}

/** Each filter in words, with the keys of the state that hold it. */
function filtersInForce(state) {
  const types = legend
    .filter((entry) => state.types.includes(entry.key))
    .map((entry) => entry.name);
  return [
    [state.search.trim() && `${state.namesOnly ? "Name" : "Search"}: ${state.search}`, ["search"]],
    [types.join(", "), ["types"]],
    [periodInWords(state), ["from", "to"]],
    [state.probability && `Probability ≥ ${state.probability}%`, ["probability"]],
    [state.confidence && `Confidence ≥ ${state.confidence}%`, ["confidence"]],
    [state.several && "Several locations", ["several"]],
    [state.spot && "At one spot", ["spot"]],
  ].filter(([text]) => text);
}

function periodInWords({ from, to }) {
  if (from && to) return from === to ? from : `${from} to ${to}`;
  return (from && `From ${from}`) || (to && `Until ${to}`);
}
