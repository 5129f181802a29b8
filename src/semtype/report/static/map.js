// A Web Mercator map on a plain canvas, so that it needs neither a network nor WebGL.
// Points are {x, y} in a world that is 1 wide and 1 high.

const TILE = 256;
const DEEPEST_ZOOM = 19;
const CLUSTER_PIXELS = 38;
const EQUATOR_METRES = 40075017;

function project(lat, lon) {
  const sine = Math.sin((Math.max(-85.05, Math.min(85.05, lat)) * Math.PI) / 180);
  return { x: lon / 360 + 0.5, y: 0.5 - Math.atanh(sine) / (2 * Math.PI) };
}
const latitude = (y) => (Math.atan(Math.sinh(Math.PI * (1 - 2 * y))) * 180) / Math.PI;
const wrapped = (dx) => dx - Math.round(dx); // the short way round the world

/** The largest of 1, 2, 5, 10, 20 and so on that is at most `value`. */
function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((factor) => factor * power <= value * 1.0001);
}

/** Join the events that would overlap at a zoom, each to the first group within reach. */
function cluster(events, zoom) {
  const reach = CLUSTER_PIXELS / (TILE * 2 ** zoom);
  const cells = new Map();
  const groups = [];
  for (const event of events) {
    const column = Math.floor(event.x / reach);
    const row = Math.floor(event.y / reach);
    let group;
    for (let n = 0; n < 9 && !group; n++) {
      const near = cells.get((column + (n % 3) - 1) * 2 ** 24 + row + Math.floor(n / 3) - 1);
      group = near?.find((other) => Math.hypot(other.x - event.x, other.y - event.y) < reach);
    }
    if (!group) {
      groups.push((group = { x: event.x, y: event.y, events: [], colours: new Map() }));
      const key = column * 2 ** 24 + row;
      cells.set(key, [...(cells.get(key) ?? []), group]);
    }
    group.events.push(event);
    group.colours.set(event.kind.colour, (group.colours.get(event.kind.colour) ?? 0) + 1);
  }
  return groups;
}

class EventMap {
  /** `onPick(events)` is told of a click on one event, on several at one spot, or on none. */
  constructor(canvas, tiles, onPick) {
    Object.assign(this, { canvas, tiles, onPick, x: 0.5, y: 0.5, zoom: 1 });
    this.pen = canvas.getContext("2d");
    this.images = new Map();
    this.show([], null);
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  /** Show events, and for `focus` ({colour, photos, modes}) its photos and locations. */
  show(events, focus) {
    Object.assign(this, { events, focus, groupsByZoom: new Map() });
    this.redraw();
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }
  get scale() { return TILE * 2 ** this.zoom; }

  get groups() {
    const zoom = Math.floor(4 * this.zoom) / 4;
    if (!this.groupsByZoom.has(zoom)) this.groupsByZoom.set(zoom, cluster(this.events, zoom));
    return this.groupsByZoom.get(zoom);
  }

  /** Where a point is on the canvas. */
  pixel({ x, y }) {
    const { scale, size } = this;
    return [size[0] / 2 + wrapped(x - this.x) * scale, size[1] / 2 + (y - this.y) * scale];
  }

  /** Frame some points, across the date line if that is shorter. */
  fit(points, deepest = 17) {
    if (!points.length) return;
    const xs = Float64Array.from(points, (point) => point.x).sort();
    const ys = Float64Array.from(points, (point) => point.y).sort();
    let [west, span] = [xs[0], xs.at(-1) - xs[0]];
    for (let n = 1; n < xs.length; n++) {
      const around = 1 - (xs[n] - xs[n - 1]);
      if (around < Math.min(span, 0.5)) [west, span] = [xs[n], around];
    }
    const room = Math.min((this.width - 130) / span, (this.height - 120) / (ys.at(-1) - ys[0]));
    this.zoom = Math.max(0, Math.min(deepest, Math.log2(Math.max(room, 1) / TILE)));
    Object.assign(this, { x: west + span / 2, y: (ys[0] + ys.at(-1)) / 2 });
    this.redraw();
  }

  pan(dx, dy) {
    this.x = 0.5 + wrapped(this.x - dx / this.scale - 0.5);
    this.y = Math.max(0, Math.min(1, this.y - dy / this.scale));
    this.redraw();
  }

  zoomBy(steps, left = this.width / 2, top = this.height / 2) {
    const [dx, dy] = [left - this.width / 2, top - this.height / 2];
    const before = this.scale;
    this.zoom = Math.max(0, Math.min(DEEPEST_ZOOM, this.zoom + steps));
    this.pan(dx * (1 - this.scale / before), dy * (1 - this.scale / before));
  }

  groupAt({ offsetX, offsetY }) {
    return this.groups.find((group) => {
      const [left, top] = this.pixel(group);
      return Math.hypot(left - offsetX, top - offsetY) <= radiusOf(group) + 4;
    });
  }

  click(pointer) {
    const events = this.groupAt(pointer)?.events ?? [];
    if (cluster(events, DEEPEST_ZOOM).length < 2) return this.onPick(events);
    const least = this.zoom + 1;
    this.fit(events, DEEPEST_ZOOM);
    this.zoom = Math.min(DEEPEST_ZOOM, Math.max(this.zoom, least));
  }

  hover(pointer) {
    const events = pointer && this.groupAt(pointer)?.events;
    const tooltip = select("#tooltip");
    this.canvas.style.cursor = events ? "pointer" : "";
    tooltip.hidden = !events;
    if (!events) return;
    const more = events.length > 1 ? ` and ${number(events.length - 1)} more` : "";
    tooltip.textContent = events[0].label + more;
    const left = Math.min(pointer.offsetX + 12, this.width - tooltip.offsetWidth - 4);
    tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(pointer.offsetY - 34, 0)}px`;
  }

  listen() {
    const on = (name, handler) => this.canvas.addEventListener(name, handler, { passive: false });
    const pressed = new Map();
    let travelled = 0;
    on("pointerdown", (pointer) => {
      this.canvas.setPointerCapture(pointer.pointerId);
      pressed.set(pointer.pointerId, [pointer.offsetX, pointer.offsetY]);
      travelled = pressed.size > 1 ? Infinity : 0;
    });
    on("pointermove", (pointer) => {
      const before = pressed.get(pointer.pointerId);
      this.hover(before ? null : pointer);
      if (!before) return;
      const now = [pointer.offsetX, pointer.offsetY];
      const other = [...pressed.values()].find((at) => at !== before);
      const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      travelled += apart(now, before);
      pressed.set(pointer.pointerId, now);
      if (!other) this.pan(now[0] - before[0], now[1] - before[1]);
      else this.zoomBy(Math.log2((apart(now, other) + 1) / (apart(before, other) + 1)), ...other);
    });
    on("pointerup", (pointer) => {
      if (pressed.delete(pointer.pointerId) && travelled < 5) this.click(pointer);
      this.hover(null);
    });
    on("pointercancel", (pointer) => pressed.delete(pointer.pointerId));
    on("pointerleave", () => this.hover(null));
    on("wheel", (wheel) => {
      wheel.preventDefault();
      const steps = -wheel.deltaY / (wheel.deltaMode ? 6 : 200);
      this.zoomBy(Math.max(-1, Math.min(1, steps)), wheel.offsetX, wheel.offsetY);
    });
    on("keydown", (press) => {
      const arrows = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
      const steps = { "+": 1, "=": 1, "-": -1 }[press.key];
      if (press.ctrlKey || press.metaKey || !(steps || press.key in arrows)) return;
      press.preventDefault();
      if (steps) this.zoomBy(steps);
      else this.pan(...arrows[press.key].map((sign) => 80 * sign));
    });
  }

  redraw() {
    this.size = [this.width, this.height];
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      paint(this);
    });
  }
}
