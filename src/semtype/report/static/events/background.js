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
      attributionControl: false,
      ...this.camera(),
    });
    this.renderer.on("sourcedata", ({ tile }) => tile?.state === "loaded" && this.fire("tileload"));
    this.renderer.on("error", () => this.fire("tileerror"));
  },
  onRemove() {
    const container = this.renderer.getContainer();
    this.renderer.remove();
    container.remove();
  },
  getEvents() {
    return { move: () => this.renderer.jumpTo(this.camera()) };
  },
  camera() {
    // MapLibre's tiles are 512 pixels wide and Leaflet's 256, so its zooms are one less.
    return { center: this._map.getCenter(), zoom: this._map.getZoom() - 1 };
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
