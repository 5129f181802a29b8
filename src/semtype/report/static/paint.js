// Drawing an EventMap: a grid, the tiles that have arrived, events, and the chosen one's photos.

const MOST_TILES_KEPT = 400;

function radiusOf({ events }) {
  if (events.length > 1) return Math.min(11 + 2.6 * Math.log10(events.length), 21);
  return Math.min(5.5 + 1.6 * Math.log10(events[0].photos || 1), 10);
}

function paint(map) {
  const { canvas, pen, focus } = map;
  const [width, height] = map.size;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (!width || !height) return;
  paintGrid(map);
  const tiled = map.tiles.layers.map((layer) => paintTiles(map, layer)).includes(true);
  select("#map-note").textContent = tiled ? map.tiles.credit : "No map background";

  // A speck for each event shows how far a ring's events are spread.
  pen.globalAlpha = focus ? 0.2 : 0.55;
  for (const event of map.events) {
    const [left, top] = map.pixel(event);
    if (left < 0 || top < 0 || left > width || top > height) continue;
    pen.fillStyle = event.kind.colour;
    pen.fillRect(left - 1.25, top - 1.25, 2.5, 2.5);
  }
  pen.globalAlpha = focus ? 0.45 : 1;
  for (const group of map.groups) {
    const [left, top] = map.pixel(group);
    if (left > -30 && top > -30 && left < width + 30 && top < height + 30) {
      paintGroup(pen, group, left, top);
    }
  }
  pen.globalAlpha = 1;
  if (focus) paintFocus(map, focus);
  paintScale(map);
}

function disc(pen, left, top, radius, fill, outline = 0) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: "#fff", lineWidth: 2 * outline });
  if (outline) pen.stroke();
  pen.fill();
}

function write(pen, text, left, top, colour, align = "center", weight = 600) {
  Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  pen.font = `${weight} 11px ${FONT}`;
  pen.fillText(text, left, top + 0.5);
}

/** One event is a dot. Several are a ring of their types around their count. */
function paintGroup(pen, group, left, top) {
  const count = group.events.length;
  const radius = radiusOf(group);
  disc(pen, left, top, radius, count > 1 ? "#fff" : group.events[0].kind.colour, 1.5);
  if (count === 1) return;
  let angle = -Math.PI / 2;
  for (const [colour, share] of group.colours) {
    pen.beginPath();
    pen.arc(left, top, radius - 2.25, angle, (angle += (2 * Math.PI * share) / count));
    Object.assign(pen, { strokeStyle: colour, lineWidth: 4.5 }).stroke();
  }
  const thousands = `${(count / 1000).toFixed(count < 9950 ? 1 : 0)}k`;
  write(pen, count < 1000 ? count : thousands, left, top, INK);
}

/** As in the first paper's Figure 1: a dot for each photo, a numbered pin for each mode. */
function paintFocus(map, { colour, photos, modes }) {
  const { pen } = map;
  pen.globalAlpha = photos.length > 200 ? 0.45 : 0.75;
  for (const photo of photos) disc(pen, ...map.pixel(photo), 3.5, colour);
  pen.globalAlpha = 1;
  for (let rank = modes.length; rank > 0; rank--) {
    const [left, top] = map.pixel(modes[rank - 1]);
    pen.beginPath();
    pen.moveTo(left, top);
    pen.arc(left, top - 21, 11, 0.82 * Math.PI, 0.18 * Math.PI);
    pen.closePath();
    Object.assign(pen, { fillStyle: INK, strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
    pen.stroke();
    pen.fill();
    write(pen, rank, left, top - 21, "#fff");
  }
}

/** Meridians and parallels, which keep the map readable when no tiles arrive. */
function paintGrid(map) {
  const { pen, scale } = map;
  const [width, height] = map.size;
  const line = (left, top, wide, high) => {
    Object.assign(pen, { fillStyle: "#dde3ec" }).fillRect(left, top, wide, high);
  };
  const label = (degrees, step, signs) => {
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    return `${Math.abs(degrees).toFixed(digits)}°${degrees ? signs[+(degrees < 0)] : ""}`;
  };
  const stepOver = (pixels) => {
    const degrees = (360 * pixels) / scale;
    return degrees > 30 ? (degrees > 90 ? 90 : 30) : roundDown(degrees);
  };
  let step = stepOver(200);
  const west = 360 * (map.x - 0.5 - width / 2 / scale);
  for (let n = Math.ceil(west / step); n * step < west + (360 * width) / scale; n++) {
    const left = Math.round(((n * step - west) * scale) / 360);
    const lon = 360 * wrapped((n * step) / 360);
    line(left, 0, 1, height);
    write(pen, label(lon, step, "EW"), left + 4, 10, "#7d889c", "left", 400);
  }
  step = stepOver(200 * Math.cos((latitude(map.y) * Math.PI) / 180));
  const [south, north] = [1, -1].map((side) => latitude(map.y + (side * height) / 2 / scale));
  for (let n = Math.ceil(Math.max(south, -85) / step); n * step < Math.min(north, 85); n++) {
    const top = Math.round(map.pixel(project(n * step, 0))[1]);
    line(0, top, width, 1);
    if (top > 36 && top < height - 36) {
      write(pen, label(n * step, step, "NS"), 5, top - 7, "#7d889c", "left", 400);
    }
  }
}

/** Draws the tiles in view, asks for those it lacks, and returns whether it drew any. */
function paintTiles(map, layer) {
  const { pen, scale, images } = map;
  const [width, height] = map.size;
  const zoom = Math.min(Math.round(map.zoom), map.tiles.deepest);
  const count = 2 ** zoom;
  const side = scale / count;
  const [west, north] = [map.x * scale - width / 2, map.y * scale - height / 2];
  let drawn = false;
  for (let column = Math.floor(west / side); column * side < west + width; column++) {
    const lastRow = Math.min(count - 1, Math.floor((north + height) / side));
    for (let row = Math.max(0, Math.floor(north / side)); row <= lastRow; row++) {
      const place = { z: zoom, x: ((column % count) + count) % count, y: row };
      const url = layer.replace(/\{([xyz])\}/g, (_, name) => place[name]);
      if (!images.has(url)) {
        images.set(url, Object.assign(new Image(), { onload: () => map.redraw(), src: url }));
        if (images.size > MOST_TILES_KEPT) images.delete(images.keys().next().value);
      }
      const image = images.get(url);
      if (!image.complete || !image.naturalWidth) continue;
      const [left, top] = [Math.floor(column * side - west), Math.floor(row * side - north)];
      pen.drawImage(image, left, top, Math.ceil(side), Math.ceil(side));
      drawn = true;
    }
  }
  return drawn;
}

function paintScale(map) {
  const metresAPixel = (EQUATOR_METRES * Math.cos((latitude(map.y) * Math.PI) / 180)) / map.scale;
  const metres = roundDown(100 * metresAPixel);
  const text = metres < 1000 ? `${metres} m` : `${number(metres / 1000)} km`;
  write(map.pen, text, 10, map.size[1] - 20, INK, "left", 400);
  map.pen.fillRect(10, map.size[1] - 12, metres / metresAPixel, 2);
}
