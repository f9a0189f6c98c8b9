// One job: its state and controls, downloads, search, and one of its lists.
import { call, crawlPath, get, jobPath } from "./api.js";
import { element } from "./elements.js";
import { jobList, pageLink } from "./lists.js";
import { attempt, fromTemplate, hrefOf, moment, onSubmit, sentence, setText, showState } from "./parts.js";
import { searchBox } from "./search.js";

export function jobView(place) {
  const id = place.job;
  const [node, find] = fromTemplate("job");
  const [pause, refresh, cancel] = find(".actions").children;
  let job;
  let list;
  let searching;
  // Counts the buttons' answers, so that a poll which one has overtaken is dropped.
  let actions = 0;

  function show(current) {
    job = current;
    const isOpen = job.status === "scraping";
    const focused = document.activeElement;
    showState(find("section"), job);
    setText(find("h1"), job.url);
    setText(find(".started"), `Started ${moment(job.createdAt)}`);
    setText(find(".expiry"), isOpen ? "Kept for a day after its end" : `Kept until ${moment(job.expiresAt)}`);
    const note = job.error ?? job.warning;
    setText(find(".note"), note ? sentence(note) : "");
    find(".note").classList.toggle("bad", Boolean(job.error));
    for (const tile of node.querySelectorAll("dd")) setText(tile, job[tile.dataset.count].toLocaleString());
    find("[data-count=failed]").classList.toggle("bad", job.failed > 0);
    setText(find("dl div:nth-child(2) dt"), isOpen ? "Queued" : "Unvisited");
    setText(pause, job.state === "paused" ? "Resume" : "Pause");
    pause.hidden = cancel.hidden = !isOpen;
    refresh.hidden = isOpen || job.status === "cancelled";
    if (focused?.hidden) find("h1").focus({ preventScroll: true });
  }

  const steer = (button, action, request = () => call("POST", `${jobPath(id)}/${action}`)) =>
    attempt(button, find(".problem"), `${action} the job`, async () => {
      const reply = await request();
      actions++;
      show(reply.job);
    });

  pause.addEventListener("click", () => steer(pause, job.state === "paused" ? "resume" : "pause"));
  refresh.addEventListener("click", () => steer(refresh, "refresh"));
  cancel.addEventListener("click", () => {
    if (!confirm("Cancel this job? Its pages stay, but it cannot go on.")) return;
    steer(cancel, "cancel", () => call("DELETE", crawlPath(id)).then(() => get(jobPath(id))));
  });

  // The server prepares the file and answers with a link, so the browser writes it straight to disk.
  onSubmit(find(".download form"), find(".download .problem"), "download", async () => {
    const [kind, format] = find("select").value.split(" ");
    const status = find(".download [role=status]");
    setText(status, "Preparing the file…");
    const exporting = call("POST", `${jobPath(id)}/export?${new URLSearchParams({ kind, format })}`);
    const { url } = await exporting.finally(() => setText(status, ""));
    // Only its path, since a proxy may hide the server's public name from it.
    element("a", { href: `.${new URL(url).pathname}`, download: "" }).click();
  });

  const search = searchBox(find(".search"), {
    ask: (q) => get(`${jobPath(id)}/search`, { q }),
    link: (url, text) => pageLink(id, url, text),
    onSearch(q) {
      if (q !== (place.q ?? "")) history.pushState(null, "", hrefOf((place = { ...place, q })));
    },
  });

  function moveTo(next) {
    if (next.job !== id || next.page) return false;
    const hadFocus = find(".listing").contains(document.activeElement);
    place = next;
    list = jobList(find(".listing"), place);
    for (const tab of find(".tabs").children) {
      tab.href = hrefOf({ job: id, list: tab.dataset.list });
      tab.ariaCurrent = tab.dataset.list === list.name ? "page" : null;
      if (tab.ariaCurrent && hadFocus) tab.focus();
    }
    searching = search(place.q ?? "");
    return true;
  }

  async function update() {
    if (!list) moveTo(place);
    const before = actions;
    const reply = await get(jobPath(id));
    if (before === actions) show(reply.job);
    await list.update(job);
    // Hits that come soon are waited for, since the position to restore may be among them.
    await Promise.race([searching, new Promise((resolve) => setTimeout(resolve, 1000))]);
  }

  return { node, update, moveTo };
}
