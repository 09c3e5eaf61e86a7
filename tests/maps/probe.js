// Added to the page under test. It reports what a user would see, to the server that it came from.
const server = new URL("report", document.currentScript.src);
const errors = [];
addEventListener("error", event => errors.push(event.message || `failed: ${event.target.src || event.target.href}`), true);
addEventListener("unhandledrejection", event => errors.push(String(event.reason)));

addEventListener("load", async () => {
  const map = window[document.querySelector(".folium-map").id];
  const all = selector => [...document.querySelectorAll(selector)];
  const labels = () => all(".mark.recommended").map(mark => mark.textContent).sort();
  const report = { errors };
  try {
    const findStreets = () => Object.values(map._layers).find(layer => layer.getMaplibreMap)?.getMaplibreMap();
    const isDue = all("link[href*=maplibre]").length && document.createElement("canvas").getContext("webgl2");
    while (isDue && !findStreets() && !errors.length) await new Promise(resume => setTimeout(resume, 50));
    const streets = findStreets();
    if (streets) {
      streets.on("error", event => errors.push(String(event.error)));
      if (!streets.loaded()) await streets.once("idle");
      report.drawn = [...new Set(streets.queryRenderedFeatures().map(feature => feature.layer.id))];
    }
    report.credit = document.querySelector(".leaflet-control-attribution").textContent;
    report.labels = labels();
    report.lines = all("path[stroke-dasharray]").length;
    report.onTop = all(".mark.truth, .mark.current").map(mark => {
      const box = mark.getBoundingClientRect();
      return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2).closest(".mark").classList[2];
    });
    report.tooltips = all(".mark.truth, .mark.current").map(mark => {
      mark.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
      return all(".leaflet-tooltip").at(-1).textContent.trim();
    });
    map.setView([0, 1.0015], 18, { animate: false, reset: true });
  } catch (error) {
    errors.push(String(error));
  }
  setTimeout(() => {
    Object.assign(report, { zoomedIn: labels(), title: document.title, images: all("img").length });
    report.panel = document.querySelector("aside").textContent.replace(/\s+/g, " ");
    fetch(server, { method: "POST", body: JSON.stringify(report) });
  }, 1000);
});
