// The Streamlit component that shows panels. It is appended to view.js.

const MAX_PHRASE = 200;
// What the reader or view.js did to an element, which new HTML from the server must not undo.
const READERS_OWN = ["open", "data-zoomed", "data-copied"];
// Streamlit may load this module more than once.
const shared = (window.rotscope ??= {});
shared.onMouseUp ??= () => setTimeout(offerBlame);
document.addEventListener("mouseup", shared.onMouseUp);

export default function ({ parentElement, data, setTriggerValue }) {
  const panel = (parentElement.panel ??= mount(parentElement, data.plotly));
  panel.trigger = setTriggerValue;
  if (panel.html === data.html) return;
  const fresh = document.createElement("template");
  fresh.innerHTML = panel.html = data.html;
  patch(panel.content, fresh.content);
  panel.refresh();
  requestAnimationFrame(() => arrive(panel));
}

function mount(parent, plotlyUrl) {
  const root = parent.appendChild(document.createElement("div"));
  root.className = "rs-panel";
  const panel = { content: root.appendChild(document.createElement("div")) };
  const library = () => (shared.plotly ??= loadPlotly(plotlyUrl));

  function follow(href, paging = false) {
    const { pathname, search, hash } = new URL(href, location);
    if (href.startsWith("#")) return reveal(document.getElementById(decodeURIComponent(hash.slice(1))));
    shared.arrival = { paging, anchor: hash.slice(1) };
    // Streamlit follows the browser's history. st.switch_page would add two entries to it,
    // and Back would stop at an address that is half of each page.
    if (pathname + search !== location.pathname + location.search) history.pushState({}, "", pathname + search);
    dispatchEvent(new PopStateEvent("popstate"));
  }

  panel.refresh = activate(root, follow, library);
  root.addEventListener("click", (event) => {
    const pressed = event.target.closest("button[data-action]");
    if (pressed) return panel.trigger("action", pressed.dataset.action);
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.getAttribute("href"), Boolean(link.closest(".pager")));
  });
  root.addEventListener("input", ({ target }) => {
    root.querySelector(".scrubbed").textContent = Number(target.value).toLocaleString("en");
  });
  root.addEventListener("change", ({ target }) => follow(turnLink(target, target.value)));
  // Fetch Plotly while the reader looks at the list, so that the first run opens quickly.
  setTimeout(library, 1200);
  return panel;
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
    if (name === "value") present.value = value;
  }
  if (!figure) patch(present, node);
}

// After a link, show what it led to. A live update has no arrival, so nothing moves.
function arrive(panel) {
  const focus = panel.content.querySelector(".focus");
  const { paging, anchor } = shared.arrival ?? {};
  const subject = location.pathname + new URLSearchParams(location.search).get("id");
  const leaving = subject !== shared.subject;
  shared.subject = subject;
  const target = anchor ? document.getElementById(anchor) : null;
  shared.arrival = null;
  if (target) reveal(target);
  else if (leaving) document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  else if (paging) pagedList(panel)?.scrollIntoView();
  if (focus && panel.focusedAt !== location.href) reveal(focus, "nearest");
  panel.focusedAt = location.href;
}

function pagedList({ content }) {
  return content.querySelector(".heading") ?? content.querySelector(".pager")?.closest(".card, .rs");
}

function reveal(element, block = "start") {
  if (element?.nodeName === "DETAILS") element.open = true;
  element?.scrollIntoView({ block, behavior: "smooth" });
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
