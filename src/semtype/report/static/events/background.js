// The map's background: the only thing on the page that makes requests.

const PATIENCE_MS = 10_000;

function hasWebGL() {
  return ["webgl2", "webgl"].some((version) => element("canvas").getContext(version));
}

/** Vector tiles, which MapLibre draws beneath Leaflet's layers. Fires `tileload` and `tileerror`. */
const VectorBackground = L.Layer.extend({
  initialize(styleUrl) {
    this.styleUrl = styleUrl;
  },
  onAdd(map) {
    const container = element("div", { className: "vector-background" });
    map.getContainer().prepend(container);
    this.renderer = new maplibregl.Map({
      container,
      style: this.styleUrl,
      interactive: false,
      minZoom: -1,
      attributionControl: false,
      trackResize: false,
    });
    this.follow();
    this.renderer.on("sourcedata", ({ tile }) => tile?.state === "loaded" && this.fire("tileload"));
    this.renderer.on("error", () => this.fire("tileerror"));
  },
  onRemove() {
    const container = this.renderer.getContainer();
    this.renderer.remove();
    container.remove();
  },
  getEvents() {
    return { move: this.follow, resize: this.follow };
  },
  /** MapLibre would move the map to hide the space beyond the poles, so it gets none of that. */
  follow() {
    const map = this._map;
    const { x: width, y: height } = map.getSize();
    const north = -map.getPixelBounds().min.y;
    const top = Math.max(north, 0);
    const bottom = Math.max(Math.min(north + map.getPixelWorldBounds().max.y, height), top + 1);
    const { style } = this.renderer.getContainer();
    const box = [top, width, Math.floor(bottom - top)].map((pixels) => `${pixels}px`);
    if (box.join() !== [style.top, style.width, style.height].join()) {
      [style.top, style.width, style.height] = box;
      this.renderer.resize();
    }
    this.renderer.jumpTo({
      center: map.containerPointToLatLng([width / 2, (top + bottom) / 2]),
      zoom: map.getZoom() - 1, // its tiles are 512 pixels wide, and Leaflet's 256
    });
  },
});

/** Offer the background, or load it at once if the report's author chose its server. */
function startBackground(map) {
  const [button, note] = [select("#load-background"), select("#background-note")];
  select("#background").hidden = !data.background;
  if (!data.background) return;
  const { service, url, vector, credits, on_request: onRequest } = data.background;
  const credit = credits.flatMap(([text, href]) => [
    href ? element("a", { href, target: "_blank", rel: "noreferrer" }, text) : text,
    " ",
  ]);
  const retry = `Try ${service} again`;
  let layer = null;
  let patience;

  function say(action, onclick, ...words) {
    Object.assign(button, { textContent: action, onclick, hidden: !action });
    note.replaceChildren(...words);
  }

  function unload() {
    clearTimeout(patience);
    layer?.off("tileload tileerror").remove();
    layer = null;
    select("#map").classList.remove("has-background");
  }

  function offer() {
    unload();
    say(
      `Load background from ${service}`,
      load,
      "It will see your IP address and the areas that you view.",
    );
  }

  function load() {
    unload();
    if (vector && !hasWebGL())
      return say("", null, `${service} needs WebGL, which this browser does not offer.`);
    layer = vector
      ? new VectorBackground(url)
      : L.tileLayer(url, { maxNativeZoom: 18, maxZoom: DEEPEST_ZOOM });
    say("Cancel", offer, `Loading the background from ${service}…`);
    // After an error or a long wait the layer stays, since other tiles may yet arrive.
    patience = setTimeout(() => say(retry, load, `${service} does not answer.`), PATIENCE_MS);
    layer.on("tileerror", () => {
      clearTimeout(patience);
      say(retry, load, `${service} refused, or cannot be reached.`);
    });
    layer.once("tileload", () => {
      clearTimeout(patience);
      layer.off("tileerror");
      select("#map").classList.add("has-background");
      say("Hide background", offer, ...credit);
    });
    layer.addTo(map);
  }

  if (onRequest) offer();
  else load();
}
