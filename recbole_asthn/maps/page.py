"""A case as an interactive folium page."""

import re
from importlib.resources import files
from typing import Any

import folium
from folium.elements import JSCSSMixin
from folium.plugins import MarkerCluster
from jinja2 import Template

from recbole_asthn.maps.cases import BLUE, GREEN, GREY, ORANGE, RED, Case
from recbole_asthn.recommending.columns import REASON

CDN = "https://cdn.jsdelivr.net/npm/"
LEAFLET, CLUSTERS = f"{CDN}leaflet@1.9.4/dist/", f"{CDN}leaflet.markercluster@2.0.0/dist/"
MAPLIBRE, BINDING = f"{CDN}maplibre-gl@6.24.0/dist/", f"{CDN}@maplibre/maplibre-gl-leaflet@0.1.4/"
# A saved page sends no Referer, which OpenStreetMap's own tiles require. OpenFreeMap asks only for this credit.
STREETS = "https://tiles.openfreemap.org/styles/positron"
CREDIT = (
    '<a href="https://openfreemap.org">OpenFreeMap</a> <a href="https://www.openmaptiles.org/">&copy; OpenMapTiles</a> '
    'Data from <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a>'
)
MAX_ZOOM, MOST_VISITED = 19, 300

_SHAPES = {
    "recommended": f'<path d="M15 4 27 25H3z" fill="{ORANGE}" stroke="#7a4300"/>',
    "current": f'<path d="M7 7h16v16H7z" fill="{GREEN}" stroke="white"/>',
    "truth": f'<path d="M15 1l3.5 10H29l-8.5 6.5L24 28l-9-6.5L6 28l3.5-10.5L1 11h10.5z" fill="{RED}" stroke="white"/>',
}
ICONS = {kind: f'<svg viewBox="0 0 30 30">{shape}</svg>' for kind, shape in _SHAPES.items()}
_CLUSTER_ICON = f"""function (cluster) {{
    const ranks = cluster.getAllChildMarkers().map(marker => marker.options.rank).sort((a, b) => a - b);
    const text = ranks.length <= 6 ? ranks.join(", ") : ranks.slice(0, 4).join(", ") + " +" + (ranks.length - 4);
    const html = '{ICONS["recommended"]}<b>' + text + "</b>";
    return L.divIcon({{html: html, className: "mark recommended", iconSize: [30, 30]}});
}}"""


class _Streets(JSCSSMixin):
    """Vector tiles, drawn by MapLibre. Without WebGL that would break the whole map, so it is then left out."""

    _template = Template("""{% macro script(this, kwargs) %}
        if (document.createElement("canvas").getContext("webgl2")) (async () => {
            window.maplibregl = await import({{ this.library | tojson }});
            await import({{ this.binding | tojson }});
            L.maplibreGL({{ this.options | tojson }}).addTo({{ this._parent.get_name() }});
        })();
    {% endmacro %}""")

    def __init__(self) -> None:
        super().__init__()
        self.options = {"style": STREETS, "attributionControl": {"customAttribution": CREDIT}}
        self.library, self.binding = f"{MAPLIBRE}maplibre-gl.mjs", f"{BINDING}leaflet-maplibre-gl.js"
        self.default_css = [("maplibre_style", f"{MAPLIBRE}maplibre-gl.css")]


def draw_page(case: Case, tiles: bool = True) -> folium.Map:
    """With `tiles`, the browser fetches a street map from OpenFreeMap."""
    page = folium.Map(tiles=None, control_scale=True, zoom_snap=0.25)
    page.options["maxZoom"] = MAX_ZOOM  # clustering needs one, and no layer sets it
    # folium would also load jQuery, Bootstrap and icon fonts.
    page.glyphicons_css = ""
    page.default_js, page.default_css = [("leaflet", f"{LEAFLET}leaflet.js")], [("style", f"{LEAFLET}leaflet.css")]
    corners = case.places(case.marked)
    page.fit_bounds([corners.min(0).tolist(), corners.max(0).tolist()], padding=(60, 60), max_zoom=17)

    for poi in case.visited[:MOST_VISITED]:
        dot: dict[str, Any] = {"radius": 4, "stroke": False, "fill_color": GREY, "fill_opacity": 0.8}
        folium.CircleMarker(_place(case, poi), tooltip=_text(f"Visited: {case.label(poi)}"), **dot).add_to(page)
    group = MarkerCluster(icon_create_function=_CLUSTER_ICON, max_cluster_radius=40, show_coverage_on_hover=False)
    group.default_js = [("clusters", f"{CLUSTERS}leaflet.markercluster-global.js")]
    group.default_css = []
    group.add_to(page)
    rows = list(enumerate(zip(case.shown, case.recommendations[REASON], strict=True), 1))
    for rank, (poi, reason) in rows:
        _marker(case, poi, "recommended", f"{rank}. {case.label(poi)}: {reason}", rank=rank).add_to(group)
    _marker(case, case.current, "current", f"Current POI: {case.label(case.current)}", z_index_offset=10**7).add_to(
        page
    )
    if case.truth:
        line = case.places([case.current, case.truth]).tolist()
        folium.PolyLine(line, color=BLUE, dash_array="8 8", tooltip=_text(case.distance(case.truth))).add_to(page)
        text = f"True next POI, rank {case.rank:,}: {case.label(case.truth)}"
        _marker(case, case.truth, "truth", text, z_index_offset=2 * 10**7).add_to(page)
    if tiles:
        _Streets().add_to(page)

    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"), trim_blocks=True)
    panel = template.render(case=case, rows=rows, icons=ICONS, text=_text, map_id=page.get_name(), red=RED)
    root: Any = page.get_root()
    root.header.add_child(folium.Element(f"<title>{_text(case.title)}</title>"))
    root.html.add_child(folium.Element(panel))
    return page


def _place(case: Case, poi: int) -> list[float]:
    return case.places([poi])[0].tolist()


def _marker(case: Case, poi: int, kind: str, tooltip: str, **options: Any) -> folium.Marker:
    label = f"<b>{options['rank']}</b>" if "rank" in options else ""
    shape = "" if label and poi in (case.current, case.truth) else ICONS[kind]  # the square or the star stands for it
    icon = folium.DivIcon(shape + label, icon_size=(30, 30), class_name=f"mark {kind}")
    return folium.Marker(_place(case, poi), tooltip=_text(tooltip), icon=icon, **options)


def _text(text: str) -> str:
    """Text that stays text. folium passes it through Jinja, then a JavaScript template, then HTML."""
    return re.sub(r"[^\w .,:@/()-]", lambda found: f"&#{ord(found[0])};", text)
