// Following links, and keeping the reader's place. It goes between view.js and panel.js.

const RESTORE_MS = 5000;
const TYPING_MS = 250;
// Streamlit may load this module more than once.
const shared = (window.rotscope ??= { places: new Map() });
const scroller = () => document.querySelector("[data-testid=stMain]");

function address(path = location.pathname, query = location.search) {
  const values = new URLSearchParams([...new URLSearchParams(query)].filter(([, value]) => value));
  values.sort();
  return `${path}?${values}`;
}

function follow(href, { paging = false, replace = false } = {}) {
  const { pathname, search, hash } = new URL(href, location);
  const anchor = decodeURIComponent(hash.slice(1));
  if (href.startsWith("#")) return reveal(document.getElementById(anchor));
  if (address(pathname, search) === address()) {
    return reveal(document.getElementById(anchor) ?? document.querySelector(".rs .focus"));
  }
  rememberPlace();
  shared.arrival = { paging, anchor };
  // Streamlit follows the browser's history. st.switch_page would add two entries to it,
  // and Back would stop at an address that is half of each page.
  history[replace ? "replaceState" : "pushState"]({}, "", pathname + search);
  dispatchEvent(new PopStateEvent("popstate"));
}

function rememberPlace() {
  if (shared.shown !== address() || shared.restoring) return;
  const open = [...document.querySelectorAll(".rs details[id][open]")].map((fold) => fold.id);
  shared.places.set(shared.shown, { top: scroller().scrollTop, open });
}

// The page's later panels may be yet to come, so this tries until the page is long enough.
function restorePlace({ top, open }, until = performance.now() + RESTORE_MS, at = address()) {
  if (at !== address()) return void (shared.restoring = false);
  for (const id of open) document.getElementById(id)?.toggleAttribute("open", true);
  scroller().scrollTo(0, top);
  shared.restoring = Math.abs(scroller().scrollTop - top) > 1 && performance.now() < until;
  if (shared.restoring) requestAnimationFrame(() => shared.restoring && restorePlace({ top, open }, until, at));
}

// After a link, show what it led to; after Back, what was left. A live update moves nothing.
function arrive(panel) {
  const here = address();
  if (panel.address !== here || panel.arrivedAt === here) return;
  panel.arrivedAt = here;
  if (shared.shown !== here) {
    const subject = location.pathname + new URLSearchParams(location.search).get("id");
    const leaving = subject !== shared.subject;
    const { paging, anchor, back } = shared.arrival ?? {};
    const place = back && shared.places.get(here);
    Object.assign(shared, { shown: here, subject, arrival: null, anchor, returned: Boolean(place) });
    if (place) restorePlace(place);
    else if (leaving || paging) scroller().scrollTo(0, 0);
    if (paging && !leaving && !place) pagedList(panel)?.scrollIntoView();
  }
  if (shared.returned) return;
  const anchored = shared.anchor && panel.content.querySelector(`#${CSS.escape(shared.anchor)}`);
  reveal(anchored || panel.content.querySelector(".focus"));
}

function pagedList({ content }) {
  return content.querySelector(".heading") ?? content.querySelector(".pager")?.closest(".card, .rs");
}

function reveal(element) {
  if (!element) return;
  for (let fold = element; (fold = fold?.closest("details")); fold = fold.parentElement) fold.open = true;
  const words = element.matches(".entry") && element.querySelector("mark");
  const block = words ? "center" : element.matches(".candidates") ? "nearest" : "start";
  (words || element).scrollIntoView({ block });
}

// A whole search is one entry in the history, however slowly it is typed.
function search(field, now = false) {
  clearTimeout(field.typing);
  field.typing = setTimeout(() => {
    field.typing = null;
    if (!field.isConnected) return;
    const target = new URL(field.dataset.search, location);
    if (field.value.trim()) target.searchParams.set("q", field.value);
    follow(target.pathname + target.search, { replace: field.searchedAt === address() });
    field.searchedAt = address();
  }, now ? 0 : TYPING_MS);
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = event.target.closest("input, textarea, select");
  let key = field ? null : event.key;
  if (field?.dataset.search && event.key === "Escape") field.blur();
  if (field?.dataset.search && event.key === "Enter") {
    if (field.typing) return search(field, true);
    key = event.shiftKey ? "p" : "n";
  }
  const target = key && document.querySelector(`.rs [data-key="${CSS.escape(key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (!target.dataset.step) return target.focus();
  step(target);
}

// It counts from the address, which is ahead of the page when keys come fast.
function step(button) {
  const { href, stop, stops } = button.closest("[data-stops]").dataset;
  const by = Number(button.dataset.step);
  const at = Number(new URLSearchParams(location.search).get("stop") ?? stop);
  const from = Math.min(by > 0 ? Math.floor(at) : Math.ceil(at), Number(stops) + 1);
  follow(`${href}&stop=${((from - 1 + by + Number(stops)) % stops) + 1}`, { replace: true });
}

// Move the map's cursor to the turn at the top of the screen.
function trackReading() {
  const map = document.querySelector(".rs .map");
  const top = map?.closest(".reader").getBoundingClientRect().bottom;
  const turn = map && [...document.querySelectorAll(".exchange")].find((t) => t.getBoundingClientRect().bottom > top + 24);
  if (turn) map.parentElement.style.setProperty("--reading", `${(100 * (turn.dataset.turn - 0.5)) / map.dataset.turns}%`);
}

// A server that came back with a token refuses the page's socket, which looks like no server.
async function askToSignIn() {
  if (!document.querySelector("[data-test-connection-state]:not([data-test-connection-state=CONNECTED])")) return;
  const answer = await fetch("/", { method: "HEAD", cache: "no-store" }).catch(() => null);
  if (answer?.status === 401) location.reload();
}

if (!shared.listening) {
  shared.listening = true;
  addEventListener("popstate", ({ isTrusted }) => isTrusted && (shared.arrival = { back: true }));
  addEventListener("wheel", () => (shared.restoring = false), { passive: true });
  document.addEventListener("scroll", () => (rememberPlace(), trackReading()), { capture: true, passive: true });
  document.addEventListener("keydown", pressKey);
  document.addEventListener("mouseup", () => setTimeout(offerBlame));
  setInterval(askToSignIn, 2000);
}
