function plot(node, traces, layout) {
  const axis = {
    automargin: true, gridcolor: "#eceff4", zeroline: false, fixedrange: true, ticklabelstandoff: 5,
  };
  return Plotly.react(node, traces, {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#475267" },
    colorway: PALETTE,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, xref: "container", yref: "container", yanchor: "top" },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  }, { responsive: true, displayModeBar: false, showTips: false, doubleClick: false });
}

// Draws each figure of the data where the page has a place for it.
for (const node of document.querySelectorAll("[data-chart]")) {
  const figure = data[node.dataset.chart];
  node.style.height = `${figure.layout.height}px`;
  plot(node, figure.data, figure.layout);
}
