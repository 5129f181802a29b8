// Draws each figure of the data where the page has a place for it.
for (const node of document.querySelectorAll("[data-chart]")) {
  const figure = data[node.dataset.chart];
  node.style.height = `${figure.layout.height}px`;
  plot(node, figure.data, figure.layout);
}
