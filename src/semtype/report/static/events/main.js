// Starts the events page.

function drawSummary() {
  const unplaced = events.filter((event) => !isPlaced(event)).length;
  const photos = events.reduce((sum, event) => sum + event.photos, 0);
  select("#summary").textContent = sentence(
    events.length < data.total
      ? `The ${number(events.length)} largest of ${number(data.total)} events`
      : plural(events.length, "event"),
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
