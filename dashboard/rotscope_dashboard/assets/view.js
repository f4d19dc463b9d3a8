// What panels do in the browser, in the dashboard and in a report: figures, zoom and copying.

const SNAP_PIXELS = 6; // a click this near to a mark is on it
const TICK_PIXELS = 26; // the room that a turn's number needs
const NARROW_PIXELS = 900;
// By card, so that a run is still zoomed when the reader comes back to it.
const zooms = (window.rotscopeZooms ??= new Map());

// Ready a root element, once. `follow` takes a link; `library` resolves when Plotly has loaded.
function activate(root, follow = (href) => (location.href = href), library = async () => {}) {
  // Variables cannot be read back resolved for the theme, but a colour that uses them can.
  const probe = root.appendChild(document.createElement("i"));
  const themeWatch = root.appendChild(document.createElement("i"));
  probe.className = "rs rs-probe";
  themeWatch.className = "rs rs-probe rs-theme-watch";

  function themed(spec) {
    const known = {};
    return spec.replace(/var\(--[\w-]+\)/g, (variable) => {
      if (!(variable in known)) {
        probe.style.color = variable;
        known[variable] = getComputedStyle(probe).color;
      }
      return known[variable];
    });
  }

  async function draw(element) {
    await library();
    const spec = themed(element.dataset.figure);
    if (spec === element.drawn && element.clientWidth === element.drawnWidth) return;
    const first = !element.drawn;
    [element.drawn, element.drawnWidth] = [spec, element.clientWidth];
    const { data, layout } = JSON.parse(spec);
    layout.width = element.clientWidth;
    layout.font.family = layout.hoverlabel.font.family = getComputedStyle(element).fontFamily;
    const card = element.closest(".card");
    card.toggleAttribute("data-zoomed", Boolean(zooms.get(card.id)));
    if (isTimeline(data)) fit(layout, data, zooms.get(card.id));
    const config = { displayModeBar: false, doubleClick: false, showTips: false, typesetMath: false };
    await Plotly.react(element, data, layout, { ...config, showAxisDragHandles: false });
    if (!first) return;
    const go = (href) => href && follow(href);
    // Plotly names the nearest point of any lane, which may be far from the pointer.
    if (isTimeline(data)) element.addEventListener("click", (event) => go(clicked(element, event)));
    else element.on("plotly_click", ({ points: [point] }) => go(point.customdata));
    element.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) zoom(element, [...element.layout.xaxis.range]);
    });
  }

  function zoom(element, range) {
    zooms.set(element.closest(".card").id, range);
    element.drawnWidth = null;
    draw(element);
  }

  // A report may hold hundreds of figures, so each is drawn when it comes near the screen.
  const sizes = new ResizeObserver((seen) => seen.forEach((s) => s.target.clientWidth && draw(s.target)));
  const nearby = new IntersectionObserver(
    (seen) => seen.forEach((s) => s.isIntersecting && sizes.observe(s.target)),
    { rootMargin: "600px", scrollMargin: "600px" },
  );

  function refresh() {
    for (const element of root.querySelectorAll("[data-figure]")) {
      if (element.drawn) draw(element);
      else nearby.observe(element);
    }
  }

  themeWatch.addEventListener("transitionend", refresh);
  root.addEventListener("click", ({ target }) => {
    const { copy, zoom: range } = target.closest("button")?.dataset ?? {};
    if (copy) copyText(document.getElementById(copy).textContent, target.closest("button"));
    if (range !== undefined) {
      const figure = target.closest(".card").querySelector("[data-figure]");
      zoom(figure, range ? range.split(",").map(Number) : null);
    }
  });
  refresh();
  return refresh;
}

function isTimeline(data) {
  return data.some((trace) => trace.meta === "height");
}

// Suit the timeline to its width, and show a zoomed stretch of turns at full height.
function fit(layout, data, zoom) {
  const [first, last] = (layout.xaxis.range = zoom ?? layout.xaxis.range);
  const perTurn = (layout.width - layout.margin.l - layout.margin.r) / (last - first);
  layout.xaxis.dtick = perTurn >= TICK_PIXELS * (last > 999 ? 1.6 : 1) ? 1 : last - first < 25 ? 5 : undefined;
  layout.hoverdistance = Math.ceil(Math.max(perTurn / 2, SNAP_PIXELS));
  if (layout.width < NARROW_PIXELS) layout.annotations = layout.annotations?.filter((label) => label.name !== "wide");
  if (layout.width < NARROW_PIXELS / 1.5) {
    const corner = { xref: "paper", x: 0, xanchor: "left", xshift: -layout.margin.l, bgcolor: layout.hoverlabel.bgcolor };
    for (const label of layout.annotations ?? []) if (label.name === "onset") Object.assign(label, corner).font.size = 12;
  }
  if (!zoom) return;
  const { x, y } = data.find((trace) => trace.meta === "height");
  const peak = Math.max(1, ...y.filter((_, index) => first - 1 < x[index] && x[index] < last + 1));
  layout.yaxis.range = [0, peak * 1.15];
}

// Where a click on the timeline leads: to the mark under the pointer, or else to the turn there.
function clicked(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  const { xaxis, ...axes } = element._fullLayout;
  const [x, y] = [clientX - left - xaxis._offset, clientY - top];
  if (x < 0 || x > xaxis._length) return null;
  const inLane = (name) => {
    const lane = axes[name.replace("y", "yaxis")];
    return lane._offset <= y && y <= lane._offset + lane._length;
  };
  const marks = element.data
    .filter((trace) => trace.mode === "markers" && inLane(trace.yaxis))
    .flatMap((trace) => trace.x.map((turn, n) => [turn, trace.customdata?.[n] ?? turnLink(element, turn)]));
  for (const { name, x0 } of inLane("y") ? (element.layout.shapes ?? []) : []) {
    if (name === "compaction") marks.push([x0, turnLink(element, x0 + 0.5)]);
  }
  const distance = ([at]) => Math.abs(xaxis.d2p(at) - x);
  const [nearest] = marks.reverse().sort((a, b) => distance(a) - distance(b)); // the last is on top
  if (nearest && distance(nearest) <= SNAP_PIXELS) return nearest[1];
  return turnLink(element, Math.min(Math.max(Math.round(xaxis.p2d(x)), 1), Math.floor(xaxis.maxallowed)));
}

function turnLink(element, turn) {
  return element.dataset.turnLink?.replace(/turn=TURN$/, `turn=${turn}`);
}

async function copyText(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP on another machine has no clipboard API.
    const field = document.body.appendChild(document.createElement("textarea"));
    field.value = text;
    field.style.position = "fixed";
    field.select();
    document.execCommand("copy");
    field.remove();
  }
  button.toggleAttribute("data-copied", true);
  setTimeout(() => button.toggleAttribute("data-copied", false), 1500);
}
