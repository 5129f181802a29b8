// Starts the events page.

function drawSummary() {
  const unplaced = events.filter((event) => !isPlaced(event)).length;
  const photos = events.reduce((sum, event) => sum + event.photos, 0);
  const hasOtherGroups = data.events < data.total;
  const total = plural(data.total, hasOtherGroups ? "group" : "event");
  const part = hasOtherGroups ? number(events.length) : `The ${number(events.length)} largest`;
  select("#summary").textContent = sentence(
    events.length < data.total ? `${part} of ${total}` : total,
    hasOtherGroups && plural(data.events, "event"),
    COLUMNS.some(({ key }) => key === "photos") && plural(photos, "photo"),
    unplaced && `${number(unplaced)} without a place on the map`,
  );
}

document.body.classList.toggle("no-map", !anyHas("lat"));
document.body.classList.toggle("no-timeline", !anyHas("time"));
drawSummary();
inflateTexts().then(() => {
  startFilters();
  startTimeline();
  startTable();
  startMap();
  addEventListener("popstate", restoreState);
  restoreState();
});
