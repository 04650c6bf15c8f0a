// Redraws the part of a page that shows unfinished runs, and says so when the server can no longer be reached.
const LIVE_PAUSE_MS = 1500;
const QUIET_PAUSE_MS = 5000;
const FOCUSABLE = "a, button, summary, input";
const STOPPED = "This page is out of date, because matlore ui does not answer. Start it again, and open the address that it prints.";
const RESTARTED = "This page is out of date, because matlore ui was restarted. Open the address that it printed, and then reload this page.";

const announcer = Object.assign(document.createElement("p"), { className: "skip", role: "status" });
const staleNotice = Object.assign(document.createElement("p"), { className: "notice error stale-page", role: "alert" });
document.body.append(announcer);

function sayStale(message) {
  if (!message) staleNotice.remove();
  else if (!staleNotice.isConnected || staleNotice.textContent !== message) {
    staleNotice.textContent = message;
    document.querySelector("main").prepend(staleNotice);
  }
}

// The reader keeps their place: what they have opened, ticked and focused.
function redraw(shown, page) {
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("live");
  if (!fresh) return;
  for (const open of shown.querySelectorAll("details[open][id]")) fresh.querySelector(`#${open.id}`)?.setAttribute("open", "");
  if (fresh.isEqualNode(shown)) return;
  const ticked = new Set([...shown.querySelectorAll("input:checked")].map((box) => box.value));
  const focused = [...shown.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  shown.replaceWith(fresh);
  for (const box of fresh.querySelectorAll("input[type=checkbox]")) box.checked = ticked.has(box.value);
  fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  if (fresh.dataset.says !== shown.dataset.says) announcer.textContent = fresh.dataset.says;
}

const isLive = () => document.getElementById("live")?.dataset.live === "True";

async function look() {
  const wasLive = isLive();
  try {
    const answer = await fetch(wasLive ? location.href : "/static/icon.svg");
    sayStale(answer.status === 401 ? RESTARTED : "");
    const page = await answer.text();
    if (wasLive && answer.ok) redraw(document.getElementById("live"), page);
  } catch {
    sayStale(STOPPED);
  }
  lookLater();
}

function lookLater() {
  setTimeout(look, isLive() ? LIVE_PAUSE_MS : QUIET_PAUSE_MS);
}

lookLater();
