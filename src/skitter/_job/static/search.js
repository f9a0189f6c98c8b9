// The search box of `--listen` and of `skitter serve`.
import { element, linkToSite } from "./elements.js";

// Fills `box`, and returns a function that searches for some words.
// `ask(words)` gives {hits}, or {done, total} while the index is built, or throws.
// `link(url, text)` makes a hit's heading, and `onSearch(words)` hears of the user's searches.
export function searchBox(box, { ask, link = linkToSite, onSearch = () => {} }) {
  const input = element("input", { type: "search", placeholder: "Search the pages", ariaLabel: "Search the pages" });
  const form = element("form", { role: "search" }, input, element("button", {}, "Search"));
  const status = element("p", { role: "status" });
  const list = element("ol", { ariaLabel: "Search results" });
  let latest = 0;

  const item = ({ url, title, snippet }) =>
    element("li", {}, link(url, title || url), element("small", {}, url), element("p", { dir: "auto" }, snippet));

  const show = (words, hits = []) => {
    status.textContent = words;
    list.replaceChildren(...hits.map(item));
  };

  const search = async (words) => {
    const turn = ++latest;
    const isWanted = () => turn === latest && box.isConnected;
    input.value = words;
    if (!words.trim()) return show("");
    show("Searching…");
    try {
      while (isWanted()) {
        const { hits, done, total } = await ask(words);
        if (!isWanted()) return;
        if (hits?.length === 0) return show("No page matches.");
        if (hits) return show(hits.length === 1 ? "One page matches." : `The ${hits.length} best matches.`, hits);
        if (done < total) show(`Indexing: ${done.toLocaleString()} of ${total.toLocaleString()} pages`);
      }
    } catch (error) {
      if (isWanted()) show(`Cannot search: ${error.message}`);
    }
  };

  const submit = () => {
    onSearch(input.value.trim());
    search(input.value);
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  input.addEventListener("input", () => input.value || submit());
  box.append(form, status, list);
  return search;
}

// On the page of `--listen`, a box names the URL that answers it.
for (const box of document.querySelectorAll(".search[data-source]")) {
  const ask = async (words) => {
    const response = await fetch(`${box.dataset.source}?${new URLSearchParams({ q: words })}`).catch(() => {
      throw new Error("no answer. If the crawl has ended, use skitter search.");
    });
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    const reply = isJson ? await response.json() : { error: await response.text() };
    if (!response.ok) throw new Error(reply.error);
    return reply;
  };
  searchBox(box, { ask });
}
