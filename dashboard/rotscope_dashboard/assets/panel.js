// The Streamlit component that shows panels. It is appended to view.js and navigation.js.

const MAX_PHRASE = 200;
// What the reader or view.js did to an element, which new HTML from the server must not undo.
const READERS_OWN = ["open", "data-zoomed", "data-copied"];

export default function ({ parentElement, data, setTriggerValue }) {
  const panel = (parentElement.panel ??= mount(parentElement, data.plotly));
  panel.trigger = setTriggerValue;
  panel.address = address(...data.address);
  if (panel.html !== data.html) {
    const fresh = document.createElement("template");
    fresh.innerHTML = panel.html = data.html;
    patch(panel.content, fresh.content);
    panel.refresh();
  }
  if (panel.address !== address()) return; // the reader has moved on, and so will this panel
  for (const field of panel.content.querySelectorAll("[data-search]")) {
    if (!field.typing && field.value.trim() !== field.defaultValue.trim()) field.value = field.defaultValue;
  }
  for (const option of panel.content.querySelectorAll("option[selected]")) option.selected = true;
  requestAnimationFrame(() => (arrive(panel), trackReading()));
}

function mount(parent, plotlyUrl) {
  const root = parent.appendChild(document.createElement("div"));
  root.className = "rs-panel";
  const panel = { content: root.appendChild(document.createElement("div")) };
  const library = () => (shared.plotly ??= loadPlotly(plotlyUrl));
  panel.refresh = activate(root, follow, library);
  root.addEventListener("click", (event) => {
    const [pressed, stepper, map, link] = ["button[data-action]", "[data-step]", ".map", "a[href]"].map(
      (kind) => event.target.closest(kind),
    );
    if (pressed) return panel.trigger("action", pressed.dataset.action);
    if (stepper) return step(stepper);
    if (map) return follow(turnLink(map, turnOnMap(map, event.clientX)));
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.getAttribute("href"), { paging: Boolean(link.closest(".pager")) });
  });
  root.addEventListener("input", ({ target }) => {
    if (target.dataset.search) search(target);
    if (target.type === "range") root.querySelector(".scrubbed").textContent = Number(target.value).toLocaleString("en");
  });
  root.addEventListener("change", ({ target }) => {
    if (target.type === "range") follow(turnLink(target, target.value));
    if (target.nodeName === "SELECT") (follow(target.value), target.blur()); // frees the keys
  });
  // Fetch Plotly while the reader looks at the list, so that the first run opens quickly.
  if (location.pathname === "/") setTimeout(library, 1200);
  return panel;
}

// That of a mark under the pointer, or else the one at that place.
function turnOnMap(map, x) {
  const { left, width } = map.getBoundingClientRect();
  const count = Number(map.dataset.turns);
  const distance = (turn) => Math.abs(left + (width * (turn - 0.5)) / count - x);
  const marked = [...map.querySelectorAll("[data-turn]")].map((mark) => Number(mark.dataset.turn));
  const [nearest] = marked.sort((a, b) => distance(a) - distance(b));
  if (distance(nearest) <= SNAP_PIXELS) return nearest;
  return Math.min(Math.max(Math.ceil((count * (x - left)) / width), 1), count);
}

function loadPlotly(src) {
  return new Promise((onload) => {
    const onerror = () => (shared.plotly = null); // the next redraw tries again
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

// Make the children of `old` equal to those of `fresh`, touching only what differs.
function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, index) => {
    const present = old.childNodes[index];
    if (!present) old.append(node);
    else if (identity(present) !== identity(node)) {
      const later = [...old.childNodes].slice(index).find((n) => identity(n) === identity(node));
      const movedUp = later && !wanted.slice(index).some((n) => identity(n) === identity(present));
      if (!movedUp) return void present.before(node);
      while (old.childNodes[index] !== later) old.childNodes[index].remove();
      update(later, node);
    } else update(present, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function identity(node) {
  const kind = node.dataset?.figure ? "figure" : node.classList?.[0];
  return `${node.nodeName} ${node.id} ${kind}`;
}

function update(present, node) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (present.data !== node.data) present.data = node.data;
    return;
  }
  const figure = Boolean(node.dataset.figure); // its class and children are Plotly's
  const names = new Set([...present.getAttributeNames(), ...node.getAttributeNames()]);
  for (const name of names) {
    const value = node.getAttribute(name);
    if (READERS_OWN.includes(name) || (figure && name === "class")) continue;
    if (value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
    if (name === "value" && !present.dataset.search) present.value = value;
  }
  if (!figure) patch(present, node);
}

// A button beside selected words, which asks where they came from.
function offerBlame() {
  document.querySelector(".rs-blame")?.remove();
  const selection = getSelection();
  const phrase = selection.toString().trim().slice(0, MAX_PHRASE).toWellFormed();
  const source = selection.anchorNode?.parentElement?.closest("[data-blame]");
  if (!phrase || !source) return;
  const root = source.closest(".rs-panel");
  const [words, frame] = [selection.getRangeAt(0), root].map((x) => x.getBoundingClientRect());
  const offer = root.appendChild(document.createElement("div"));
  offer.className = "rs rs-blame";
  offer.style.left = `${Math.max(words.left - frame.left, 0)}px`;
  offer.style.top = `${words.bottom - frame.top + 6}px`;
  const link = offer.appendChild(document.createElement("a"));
  link.className = "button primary";
  link.href = `${source.dataset.blame}&text=${encodeURIComponent(phrase)}`;
  link.textContent = "Trace this back";
  link.addEventListener("click", () => selection.removeAllRanges());
}
