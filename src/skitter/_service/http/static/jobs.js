// The first view: the form that starts a crawl, and the list of jobs.
import { call, get } from "./api.js";
import { element } from "./elements.js";
import { count, fromTemplate, hrefOf, listing, moment, onSubmit, sentence, setText, showState } from "./parts.js";

function requestOf({ url, limit, scope, depth, include, exclude, sitemaps, whole }) {
  const lines = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return {
    url: url.value.trim(),
    limit: limit.valueAsNumber,
    crawlEntireDomain: scope.value !== "path",
    allowSubdomains: scope.value === "domain",
    maxDiscoveryDepth: depth.value ? depth.valueAsNumber : null,
    includePaths: lines(include),
    excludePaths: lines(exclude),
    sitemap: sitemaps.checked ? "include" : "skip",
    scrapeOptions: { onlyMainContent: !whole.checked },
  };
}

function make(job) {
  const link = element("a", { className: "title", href: hrefOf({ job: job.id }) }, job.url);
  const started = element("small", {}, `${job.kind === "crawl" ? "Crawl" : "Batch"}, started ${moment(job.createdAt)}`);
  const state = element("strong", { className: "state" });
  const standing = element("div", { className: "standing" }, state, element("span"));
  const progress = element("progress", { ariaHidden: "true" });
  const halves = [element("div", {}, link, started), element("div", {}, standing, progress)];
  return element("li", { className: "job" }, ...halves, element("p", { className: "bad" }));
}

function fill(row, job) {
  showState(row, job);
  const failed = job.failed ? `, ${job.failed.toLocaleString()} failed` : "";
  setText(row.querySelector("span"), count(job.completed, "page") + failed);
  setText(row.querySelector("p"), job.error ? sentence(job.error) : "");
}

export function jobsView({ before = "" }) {
  const [node, find] = fromTemplate("jobs");
  const form = find("form");
  const show = listing(find(".listing"), { keyOf: (job) => job.id, make, fill, labels: ["Newest", "Older"] });

  // The browser cannot point at a wrong field while it is folded away.
  find("details").addEventListener("invalid", () => (find("details").open = true), true);
  onSubmit(form, find(".problem"), "start the crawl", async () => {
    const { id } = await call("POST", "v2/crawl", requestOf(form.elements));
    if (node.isConnected) location.hash = hrefOf({ job: id });
  });

  async function update() {
    const { jobs, next } = await get("skitter/jobs", { before });
    show(jobs, {
      note: jobs.length ? "" : "No jobs yet. Each is listed here until a day after its end.",
      first: before && {},
      next: next && { before: new URL(next).searchParams.get("before") },
    });
  }

  return { node, update };
}
