// One page's Markdown, as text.
import { get, jobPath } from "./api.js";
import { element, linkToSite } from "./elements.js";
import { attempt, fromTemplate, hrefOf, moment, setText } from "./parts.js";

// A longer page is shown plain, since so many elements would make the tab slow.
const MOST_STYLED = 300_000;

// The same text, with its headings bold and its links' targets dim.
function styled(markdown) {
  if (markdown.length > MOST_STYLED) return markdown;
  const all = document.createDocumentFragment();
  let isCode = false;
  for (const line of markdown.split(/(?<=\n)/)) {
    if (/^\s*```/.test(line)) isCode = !isCode;
    const into = !isCode && /^#{1,6} /.test(line) ? all.appendChild(element("b")) : all;
    const parts = isCode ? [line] : line.split(/(?<=\])(\([^\s()]+\))/);
    parts.forEach((part, at) => into.append(at % 2 ? element("span", {}, part) : part));
  }
  all.normalize();
  return all;
}

export function readerView({ job, page: url }) {
  const [node, find] = fromTemplate("reader");
  const copy = find("button");
  let page;

  find(".back").href = hrefOf({ job });
  copy.addEventListener("click", () =>
    attempt(copy, find(".problem"), "copy", async () => {
      await navigator.clipboard.writeText(page.markdown);
      setText(find("[role=status]"), "Copied.");
    }),
  );

  async function update() {
    if (page) return;
    ({ page } = await get(`${jobPath(job)}/page`, { url }));
    setText(find("h1"), page.title || page.url);
    find(".source").replaceChildren(linkToSite(page.url));
    const facts = [`Status ${page.status}`, page.content_type, `fetched ${moment(page.fetched_at)}`];
    setText(find("small"), facts.filter(Boolean).join(" · "));
    find("pre").replaceChildren(styled(page.markdown || "This page has no text."));
    // Plain HTTP has a clipboard only on localhost.
    copy.hidden = !(page.markdown && navigator.clipboard);
  }

  return { node, update };
}
