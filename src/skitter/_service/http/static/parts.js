// What the views are made of. An update touches only what differs, so focus, selection and scroll stay.
import { element } from "./elements.js";

// A view's place is the URL's fragment, such as #job=ID&list=errors.
export const hrefOf = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const MOMENT = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
export const moment = (time) => MOMENT.format(new Date(time)).replaceAll(" ", "\u00a0");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// The server's messages begin in lower case, or with a URL or a field's name, which must stay as it is.
export const sentence = (text) => (/^[a-z]+ /.test(text) ? capital(text) : text) + (/[.?]$/.test(text) ? "" : ".");

export function fromTemplate(id) {
  const node = element("div", {}, document.getElementById(id).content.cloneNode(true));
  return [node, (selector) => node.querySelector(selector)];
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Runs what a button asked for, and says in `problem` why it failed. `disabled` would drop the button's focus.
export async function attempt(button, problem, what, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  setText(problem, "");
  try {
    await work();
  } catch (error) {
    setText(problem, sentence(`Cannot ${what}: ${error.message}`));
  } finally {
    button.ariaDisabled = null;
  }
}

export function onSubmit(form, problem, what, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form.querySelector("button"), problem, what, work);
  });
}

// Fills the `.state` and the `progress` in a node.
export function showState(node, job) {
  node.dataset.state = job.state;
  setText(node.querySelector(".state"), job.refreshing && job.state === "running" ? "Refreshing" : capital(job.state));
  Object.assign(node.querySelector("progress"), { max: job.total, value: job.completed });
}

// Makes a list in `box`, and returns the function that brings it up to date.
// `make(record)` gives a new row, and `fill(row, record)` sets what can change in one.
export function listing(box, { keyOf, make, fill = () => {}, labels = ["First", "Next"] }) {
  const list = element("ul", { className: "rows" });
  const remark = element("p", {}, "Loading…");
  const links = labels.map((label) => element("a", { hidden: true }, label));
  const rows = new Map();
  box.replaceChildren(list, remark, element("div", { className: "paging" }, ...links));

  return (records, { note = "", first, next }) => {
    const wanted = new Map(records.map((record) => [keyOf(record), record]));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.remove();
      rows.delete(key);
    }
    let following = list.firstChild;
    for (const [key, record] of wanted) {
      if (!rows.has(key)) rows.set(key, make(record));
      const row = rows.get(key);
      fill(row, record);
      if (row === following) following = row.nextSibling;
      else list.insertBefore(row, following);
    }
    setText(remark, note);
    [first, next].forEach((place, at) => Object.assign(links[at], { hidden: !place, href: hrefOf(place || {}) }));
  };
}
