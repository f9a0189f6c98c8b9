// Shows the view that the URL's fragment names, and keeps it up to date.
// A view is {node, update()}. One that can show several places also has `moveTo(place)`, which says if it did.
import { Refusal, get, hasKey, setKey } from "./api.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { fromTemplate, onSubmit, sentence, setText } from "./parts.js";
import { readerView } from "./reader.js";

const POLL_EVERY = 1000;
// After a slow answer the pause is longer, so that an open tab costs the server little.
const REST_FACTOR = 4;
const LONGEST_PAUSE = 10_000;

const main = document.querySelector("main");
const outage = document.querySelector("#outage");
const forget = document.querySelector("#forget");
let view;
let turn = 0;
let timer;
let hasArrived = false;
let isFirstView = true;

function keyView() {
  const [node, find] = fromTemplate("key");
  onSubmit(find("form"), find(".problem"), "continue", async () => {
    setKey(find("input").value.trim());
    await get("skitter/jobs", { limit: 1 }).catch((error) => {
      setKey("");
      throw error.status === 401 ? new Error("that is not this server's key") : error;
    });
    navigate();
  });
  return { node, start: find("input") };
}

function missingView(error) {
  const [node, find] = fromTemplate("missing");
  setText(find("p"), sentence(error.message));
  return { node };
}

// A view stays hidden until it has something to show.
function open(next) {
  view = next;
  view.node.hidden = true;
  hasArrived = false;
  main.replaceChildren(view.node);
}

function navigate() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!view?.moveTo?.(place)) open((place.job ? (place.page ? readerView : jobView) : jobsView)(place));
  hasArrived = false;
  poll();
}

async function poll() {
  const own = ++turn;
  const started = performance.now();
  clearTimeout(timer);
  const error = await view.update?.().catch((error) => error);
  if (own !== turn) return;
  const mayPass = error instanceof Refusal && error.mayPass;
  setText(outage, mayPass ? `${sentence(error.message)} This page keeps trying.` : "");
  if (error?.status === 401) setKey("");
  if (error && !mayPass) open(error.status === 401 ? keyView() : missingView(error));
  forget.hidden = !hasKey();
  if (!hasArrived && !mayPass) arrive();
  const pause = Math.min(LONGEST_PAUSE, Math.max(POLL_EVERY, REST_FACTOR * (performance.now() - started)));
  if (view.update && !document.hidden) timer = setTimeout(poll, pause);
}

function arrive() {
  const heading = view.node.querySelector("h1");
  const isNew = view.node.hidden;
  view.node.hidden = false;
  document.title = `${heading.textContent} · Skitter`;
  // A screen reader hears of a new view through the focus.
  if (isNew && (view.start || !isFirstView)) (view.start ?? heading).focus({ preventScroll: true });
  if (isNew || history.state) scrollTo(0, history.state?.scroll ?? 0);
  hasArrived = true;
  isFirstView = false;
}

// The browser would restore the position before the view has its content.
history.scrollRestoration = "manual";
const keepScroll = () => hasArrived && history.replaceState({ scroll: scrollY }, "");
for (const name of ["scrollend", "click", "beforeunload"]) addEventListener(name, keepScroll, true);

forget.addEventListener("click", () => {
  setKey("");
  view = null;
  navigate();
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || poll());
navigate();
