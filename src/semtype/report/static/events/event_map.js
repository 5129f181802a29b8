// The map, drawn by Leaflet: the collection's geotags, the events, and the open event's photos.

const DEEPEST_ZOOM = 19;
const DEEPEST_FIT_ZOOM = 15; // any closer, and a lone event has no streets around it
const DEEPEST_EVENT_ZOOM = 16;
const CLUSTER_PIXELS = 36;
const SAME_SPOT_METRES = 30;
const MOST_PINS = 99;

/** A point's place in a Web Mercator world that is 1 wide and 1 high. */
const projected = ({ lat, lon }) =>
  L.CRS.EPSG3857.latLngToPoint(L.latLng(lat, lon), 0).divideBy(256);

/** Many small dots on canvas tiles. As markers, tens of thousands would freeze the page. */
const DotLayer = L.GridLayer.extend({
  dots: [],
  /** Each dot is a projected point, with a colour unless the layer has one. */
  setDots(dots) {
    this.dots = dots;
    this.redraw();
  },
  createTile({ x, y, z }) {
    const size = Math.round(256 * devicePixelRatio);
    const canvas = element("canvas", { width: size, height: size });
    const pen = canvas.getContext("2d");
    const shrinkage = 2 ** (z - this._map.getZoom()); // of a tile, between two whole zooms
    const radius = this.options.radiusAt(z) * devicePixelRatio * shrinkage;
    const tiles = 2 ** z;
    pen.globalAlpha = this.options.alpha;
    for (const dot of this.dots) {
      const [left, top] = [(dot.x * tiles - x) * size, (dot.y * tiles - y) * size];
      if (left < -radius || top < -radius || left > size + radius || top > size + radius) continue;
      pen.fillStyle = dot.colour ?? this.options.colour;
      pen.beginPath();
      pen.arc(left, top, radius, 0, 2 * Math.PI);
      pen.fill();
    }
    return canvas;
  },
});

// MapLibre cannot follow Leaflet's animated zoom, which is only a CSS transform.
const map = L.map("map-view", {
  attributionControl: false,
  zoomAnimation: false,
  fadeAnimation: false,
  zoomSnap: 0.5, // with whole steps, a framed city may fill under half of the map
  minZoom: 0,
  maxZoom: DEEPEST_ZOOM,
});
// The open event lies above the markers of the others, which are at 600.
map.createPane("photos").style.cssText = "z-index: 610; pointer-events: none";
map.createPane("open").style.zIndex = 620;
const dotLayer = (options) =>
  new DotLayer({ maxZoom: DEEPEST_ZOOM, updateWhenIdle: false, ...options });
const backdropLayer = dotLayer({
  className: "backdrop",
  zIndex: 2,
  colour: "#5b6b88",
  alpha: 0.32,
  radiusAt: (zoom) => (zoom < 13 ? 1 : zoom < 15 ? 1.3 : 1.8),
});
const spreadLayer = dotLayer({ className: "spread", zIndex: 3, alpha: 0.6, radiusAt: () => 1.5 });
const photoLayer = dotLayer({ pane: "photos", alpha: 0.65, radiusAt: () => 4 });
const eventMarkers = L.layerGroup();
let viewBeforeOpening = null;

/** The copy of a point, east or west round the world, that is nearest to the map's centre. */
function nearestCopy({ lat, lon }) {
  return [lat, lon + 360 * Math.round((map.getCenter().lng - lon) / 360)];
}

/** The smallest box around some points, across the date line if that is shorter. */
function boundsOf(points) {
  const lats = Float64Array.from(points, (point) => point.lat).sort();
  const lons = Float64Array.from(points, (point) => point.lon).sort();
  let [west, east] = [lons[0], lons.at(-1)];
  for (let n = 1; n < lons.length; n++) {
    if (lons[n] - lons[n - 1] > 180) [west, east] = [lons[n], lons[n - 1] + 360];
  }
  return L.latLngBounds([lats[0], west], [lats.at(-1), east]);
}

function frame(points, maxZoom) {
  map.invalidateSize();
  const margin = Math.min(44, map.getSize().y / 8);
  const footer = select("#map-footer").offsetHeight;
  map.fitBounds(boundsOf(points), {
    maxZoom,
    paddingTopLeft: [margin, margin],
    paddingBottomRight: [margin, Math.max(margin, footer + 18)],
    animate: false,
  });
}

/** With nothing to frame, the whole collection is a better view than the last search's. */
function frameMatching() {
  const placed = view.filtered.matching.filter(isPlaced);
  frame(placed.length ? placed : events.filter(isPlaced), DEEPEST_FIT_ZOOM);
}

/** The events on or near the screen, those that would overlap joined to the largest among them. */
function clusters(candidates) {
  const scale = 256 * 2 ** map.getZoom();
  const [centre, reach] = [map.project(map.getCenter()), map.getSize().multiplyBy(0.75)];
  const byCell = new Map();
  const cell = (x, y) => Math.floor(x / CLUSTER_PIXELS) * 2 ** 24 + Math.floor(y / CLUSTER_PIXELS);
  const found = [];
  for (const event of candidates) {
    const [x, y] = [event.dot.x * scale, event.dot.y * scale];
    const across = x - centre.x - scale * Math.round((x - centre.x) / scale);
    if (Math.abs(across) > reach.x || Math.abs(y - centre.y) > reach.y) continue;
    const near = byCell
      .get(cell(x, y))
      ?.find((other) => Math.hypot(other.x - x, other.y - y) < CLUSTER_PIXELS);
    if (near) {
      near.events.push(event);
      continue;
    }
    const cluster = { x, y, events: [event] };
    found.push(cluster);
    // Listed in the cells around it too, so that each event looks into only one.
    for (const dx of [-CLUSTER_PIXELS, 0, CLUSTER_PIXELS]) {
      for (const dy of [-CLUSTER_PIXELS, 0, CLUSTER_PIXELS]) {
        byCell.set(cell(x + dx, y + dy), [...(byCell.get(cell(x + dx, y + dy)) ?? []), cluster]);
      }
    }
  }
  return found.map((cluster) => cluster.events);
}

/** Leaflet reads strings as HTML, so icons and tooltips are given to it as elements. */
function marker(point, { className, size, face, tooltip, onclick, iconAnchor, ...options }) {
  const icon = L.divIcon({ className, html: face, iconSize: [size, size], iconAnchor });
  return L.marker(nearestCopy(point), { icon, keyboard: false, ...options })
    .bindTooltip(() => element("span", {}, tooltip), {
      direction: "top",
      offset: [0, -(iconAnchor?.[1] ?? size / 2)],
    })
    .on("click", onclick);
}

function dotMarker(event, isOpen) {
  const face = element("i");
  face.style.background = event.legend.colour;
  return marker(event, {
    className: isOpen ? "dot open" : "dot",
    size: Math.round(Math.min(14 + 3.5 * Math.log10(event.photos || 1), 24)),
    face,
    tooltip: sentence(event.name, isDated(event) && isoDay(event.time)),
    onclick: () => update({ open: event.id }),
    pane: isOpen ? "open" : "markerPane",
  });
}

/** Several events are a ring of their types around their count. */
function ringMarker(members) {
  const count = members.length;
  const counts = countBy(members, (event) => event.legend);
  let turn = 0;
  const arcs = legend
    .filter((entry) => counts.has(entry))
    .map((entry) => `${entry.colour} ${turn}turn ${(turn += counts.get(entry) / count)}turn`);
  const text = count < 1000 ? `${count}` : `${(count / 1000).toFixed(count < 9950 ? 1 : 0)}k`;
  const face = element("i", {}, element("b", {}, text));
  face.style.background = `conic-gradient(${arcs})`;
  return marker(members[0], {
    className: "ring",
    size: Math.round(Math.min(25 + 5 * Math.log10(count), 42)),
    face,
    tooltip: `${members[0].name} and ${number(count - 1)} more`,
    onclick: () => lookInside(members),
  });
}

/** Zoom in on a ring's events or, if no zoom would part them, list them. */
function lookInside(members) {
  const box = boundsOf(members);
  const zoom = map.getZoom();
  if (
    zoom === DEEPEST_ZOOM ||
    box.getSouthWest().distanceTo(box.getNorthEast()) < SAME_SPOT_METRES
  ) {
    update({ spot: [box.getSouth(), box.getWest(), box.getNorth(), box.getEast()].join() });
    select("#applied").scrollIntoView({ block: "nearest" });
    select("#list .event").scrollIntoView({ block: "nearest" });
  } else {
    frame(members, DEEPEST_ZOOM);
    if (map.getZoom() <= zoom) map.setZoom(zoom + 1);
  }
}

/** As in the first paper's Figure 1: a numbered pin for each mean-shift mode. */
function pinMarker(point, rank, photos) {
  return marker(point, {
    className: "pin",
    size: 22,
    iconAnchor: [11, 27],
    face: element("i", {}, element("b", {}, `${rank + 1}`)),
    tooltip: plural(photos, "photo"),
    onclick: () =>
      map.setView(nearestCopy(point), Math.max(map.getZoom(), DEEPEST_EVENT_ZOOM), {
        animate: false,
      }),
    pane: "open",
    zIndexOffset: 2000 - rank,
  });
}

function drawMarkers() {
  const { filtered, open } = view;
  eventMarkers.clearLayers();
  for (const members of clusters(
    filtered.matching.filter((event) => isPlaced(event) && event !== open),
  )) {
    eventMarkers.addLayer(members.length > 1 ? ringMarker(members) : dotMarker(members[0], false));
  }
  if (!open || !isPlaced(open)) return;
  eventMarkers.addLayer(dotMarker(open, true));
  const first = data.locations.offsets[open.row];
  pointsOf(data.locations, open.row)
    .slice(0, MOST_PINS)
    .forEach((point, rank) => {
      eventMarkers.addLayer(pinMarker(point, rank, data.locations.photos[first + rank]));
    });
}

function drawMap({ filtered, open }, previous) {
  const isRefiltered = filtered !== previous?.filtered;
  if (!isRefiltered && open === previous.open) return;
  const placed = filtered.matching.filter(isPlaced);
  const photos = open ? pointsOf(geotags, open.row) : [];
  photoLayer.setDots(photos.map((point) => ({ ...projected(point), colour: open.legend.colour })));
  if (isRefiltered) {
    spreadLayer.setDots(placed.map((event) => event.dot));
    viewBeforeOpening = null;
  }

  if (open && isPlaced(open)) {
    if (!isRefiltered) viewBeforeOpening ??= [map.getCenter(), map.getZoom()];
    frame([open, ...photos, ...pointsOf(data.locations, open.row)], DEEPEST_EVENT_ZOOM);
  } else if (viewBeforeOpening) {
    map.invalidateSize().setView(...viewBeforeOpening, { animate: false });
    viewBeforeOpening = null;
  } else if (isRefiltered || (previous.open && isPlaced(previous.open))) {
    frameMatching();
  }
  drawMarkers();
  drawCaptions(open, placed.length, photos.length);
}

/** The key, and the reason if there is nothing to see. */
function drawCaptions(open, placedCount, photoCount) {
  let reason = "";
  if (!view.rows.length) reason = "No events";
  else if (open && !isPlaced(open)) reason = "This event has no place";
  else if (!placedCount) reason = "No listed event has a place";
  Object.assign(select("#map-empty"), { hidden: !reason, textContent: reason });

  const key = [];
  if (photoCount) {
    key.push(swatch(open.legend.colour), "its photos");
    key.push(element("i", { className: "rank" }, "1"), "where they gather");
  }
  if (backdropLayer.dots.length) key.push(element("i", { className: "faint" }), "all geotags");
  select("#map-key").replaceChildren(...key);
}

function startMap() {
  const placed = events.filter(isPlaced);
  if (!placed.length) return;
  for (const event of placed) event.dot = { ...projected(event), colour: event.legend.colour };
  const { lat, lon } = unpacked(data.backdrop);
  backdropLayer.dots = Array.from(lat, (_, n) => projected({ lat: lat[n], lon: lon[n] }));
  for (const layer of [backdropLayer, spreadLayer, photoLayer, eventMarkers]) layer.addTo(map);
  L.control.scale({ imperial: false, position: "topright" }).addTo(map);
  select("#fit").onclick = frameMatching;
  map.on("moveend", drawMarkers);
  startBackground(map);
  new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());
  onChange(drawMap);
}
