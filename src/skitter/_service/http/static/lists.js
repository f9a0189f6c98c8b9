// A job's lists: its pages, its errors, and what refreshes have changed.
import { crawlPath, get, jobPath } from "./api.js";
import { element, linkToSite } from "./elements.js";
import { capital, hrefOf, listing } from "./parts.js";

const AT_ONCE = 100;

export const pageLink = (job, url, text) =>
  element("a", { className: "title", href: hrefOf({ job, page: url }), dir: "auto" }, text || url);

async function readRows(id, name, after) {
  const reply = await get(`${jobPath(id)}/${name}`, { after, limit: AT_ONCE });
  return { records: reply[name], after: reply.next && reply[name].at(-1).seq };
}

async function readErrors(id, name, after) {
  const { errors, robotsBlocked, warning } = await get(`${crawlPath(id)}/errors`);
  const all = errors.concat(robotsBlocked.map((url) => ({ url, error: "robots.txt forbids it" })));
  const end = Number(after) + AT_ONCE;
  return { records: all.slice(end - AT_ONCE, end), after: end < all.length && end, warning };
}

function pageRow(id, { url, title }) {
  return element("li", {}, pageLink(id, url, title), element("small", {}, url));
}

function errorRow(id, { url, error }) {
  const link = Object.assign(linkToSite(url), { className: "title" });
  return element("li", {}, link, element("p", {}, error));
}

function changeRow(id, { change, url, title, diff }) {
  const name = change === "gone" ? element("span", { className: "title" }, title || url) : pageLink(id, url, title);
  const row = element("li", {}, name, element("small", {}, `${capital(change)} · ${url}`));
  if (diff) row.append(element("details", {}, element("summary", {}, "Difference"), element("pre", {}, diff)));
  return row;
}

// A row is made anew only if what it shows has changed.
const keyOf = ({ url, title, error, change, seq }) => JSON.stringify([url, title, error, change && seq]);

const LISTS = {
  pages: { read: readRows, row: pageRow, none: "No pages." },
  errors: { read: readErrors, row: errorRow, none: "No errors." },
  changes: { read: readRows, row: changeRow, none: "No changes. Refresh a job that has ended to look for some." },
};

export function jobList(box, { job: id, list, after = "" }) {
  const name = Object.hasOwn(LISTS, list) ? list : "pages";
  const { read, row, none } = LISTS[name];
  const show = listing(box, { keyOf, make: (record) => row(id, record) });
  let shown;

  async function update(job) {
    const version = [job.state, job.completed, job.queued, job.failed, job.endedAt].join();
    if (version === shown) return;
    const found = await read(id, name, after);
    shown = version;
    show(found.records, {
      note: found.records.length ? capital(found.warning ?? "") : job.status === "scraping" ? `No ${name} yet.` : none,
      first: after && { job: id, list: name },
      next: found.after && { job: id, list: name, after: found.after },
    });
  }

  return { name, update };
}
