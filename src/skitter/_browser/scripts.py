"""The JavaScript that runs in every page."""

# Before the page's own scripts. It notes when each timer is due, so that late content can be waited for, and
# when the first of its chain was set, so that a page's endless timers are not taken for the effect of a step.
PREPARE = """(() => {
  window.open = () => null;
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"])
    delete window[name];
  const due = new Map(), set = window.setTimeout, clear = window.clearTimeout;
  let chainBegun;
  window.setTimeout = (action, delay, ...rest) => {
    if (typeof action !== "function") return set(action, delay, ...rest);
    const now = performance.now(), begun = chainBegun ?? now;
    const id = set(() => {
      due.delete(id);
      chainBegun = begun;
      try { action.apply(window, rest); } finally { chainBegun = undefined; }
    }, delay);
    due.set(id, [now + (+delay || 0), begun]);
    return id;
  };
  window.clearTimeout = id => { due.delete(id); clear(id); };
  Object.defineProperty(window, Symbol.for("skitter.timers"), {value: due});
})()"""

# How much the page holds, whether it still expects something, and whether the selector matches.
PROBE = """([selector, sinceStep, soon]) => {
  const root = document.documentElement, loaded = performance.getEntriesByType("navigation")[0]?.domInteractive;
  let busy = document.readyState === "loading", matches = true;
  const step = sinceStep === null ? -Infinity : performance.now() - 1000 * sinceStep;
  for (const [at, begun] of window[Symbol.for("skitter.timers")]?.values() ?? [])
    busy ||= step < 0 ? at < loaded + 2500 : begun >= step - 50 && at < step + 1000 * soon;
  try { matches = !selector || !!document.querySelector(selector); } catch { matches = null; }
  return [`${document.getElementsByTagName("*").length} ${root?.textContent.length}`, busy, matches];
}"""

# To the present end, a screen at a time, because a row may be filled in only once it has been in view.
SCROLL = """async seconds => {
  const until = performance.now() + 1000 * seconds;
  let boxes = [document.scrollingElement, ...document.querySelectorAll("body, body *")]
    .filter(box => box && box.clientHeight > 100 && box.scrollHeight > box.clientHeight)
    .map(box => ({box, top: box.scrollTop, end: box.scrollHeight}));
  while (boxes.length) {
    const isLate = performance.now() > until;
    boxes = boxes.filter(each => {
      const before = each.box.scrollTop;
      each.top = isLate ? each.end : each.top + Math.min(each.box.clientHeight, innerHeight);
      each.box.scrollTo({top: each.top, behavior: "instant"});
      return !isLate && each.top < each.end && each.box.scrollTop !== before;
    });
    await new Promise(done => { requestAnimationFrame(() => requestAnimationFrame(done)); setTimeout(done, 500); });
  }
}"""

# By one screen: the element's own box, or else the page or its largest box. An element with no box comes into view.
SCROLL_ONCE = """([element, way]) => {
  const scrolls = box => box.scrollHeight > box.clientHeight + 1
    && (box === document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY));
  if (element && !scrolls(element) && !element.matches("html, body"))
    return element.scrollIntoView({block: way > 0 ? "end" : "start", behavior: "instant"});
  const box = [element, document.scrollingElement].find(box => box && scrolls(box))
    ?? [...document.querySelectorAll("body, body *")].filter(scrolls)
      .sort((a, b) => b.clientHeight - a.clientHeight)[0];
  box?.scrollBy({top: way * Math.min(box.clientHeight, innerHeight), behavior: "instant"});
}"""

EXTENT = """() => {
  scrollTo({top: 0, behavior: "instant"});
  return [innerWidth, Math.max(innerHeight, document.documentElement?.scrollHeight ?? 0)];
}"""

SIZE = """() => {
  let elements = 0;
  for (const roots = [document]; roots.length;)
    for (const element of roots.pop().querySelectorAll("*")) {
      elements++;
      if (element.shadowRoot) roots.push(element.shadowRoot);
    }
  return [elements, document.body?.innerText.trim().length ?? 0];
}"""

# In open shadow roots too. False for a selector that is not valid.
FIND = """([selector, label, state, skip]) => {
  try { document.querySelector(selector); } catch { return false; }
  const isVisible = element => element.checkVisibility({visibilityProperty: true});
  const isEnabled = element => !element.matches(":disabled") && !element.closest("[aria-disabled=true], [inert]");
  const says = element => element.textContent.replace(/\\s+/g, " ").toLowerCase().includes(label);
  const isNamed = element => !label || says(element) && ![...element.querySelectorAll(selector)].some(says);
  for (const roots = [document]; roots.length;) {
    const root = roots.shift();
    for (const element of [...root.querySelectorAll(selector)].filter(isNamed))
      if ((state === "present" || isVisible(element) && (state === "visible" || isEnabled(element))) && !skip--)
        return element;
    for (const element of root.querySelectorAll("*")) if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  return null;
}"""

# Whether the mouse can reach an element. What would open in a new window, which is refused, opens in this one.
AIM = """element => {
  element.closest("a[target=_blank i], form[target=_blank i]")?.removeAttribute("target");
  element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
  const box = element.getClientRects()[0];
  return !!box && element.isConnected
    && element.contains(element.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""

CLICK = """element => {
  if (!element.isConnected) return false;
  element.focus?.();
  element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true, view: window}));
  return true;
}"""

# The type of the element that keys go to, or null.
FOCUSED = """() => {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  const takesKeys = element?.isContentEditable || element?.matches(":not(body, html, a, button)");
  return takesKeys ? element.type ?? "other" : null;
}"""

# A value's type, and its JSON, which is cut just past the limit.
DESCRIBE = """(value, limit) => {
  const plain = (key, each) => typeof each === "string" ? each.toWellFormed?.() ?? each
    : typeof each === "bigint" ? String(each) : each;
  try { return [typeof value, JSON.stringify(value, plain)?.slice(0, limit + 1)]; }
  catch { return [typeof value, null]; }
}"""

# The page as it is shown: open shadow roots in place of their hosts' children, and no <noscript>.
SERIALISE = """([url, onward, limit]) => {
  const inert = document.implementation.createHTMLDocument("");
  const fill = (copy, node) => {
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes)
      if (child.localName !== "noscript")
        fill(copy.appendChild(inert.importNode(child, child.localName === "template")), child);
    return copy;
  };
  const source = document.documentElement ?? inert.documentElement, root = fill(inert.importNode(source), source);
  // Some frameworks copy what is typed into the attribute.
  for (const box of root.querySelectorAll("input[type=password i]")) box.removeAttribute("value");
  const add = (tag, attributes) => {
    const element = inert.createElement(tag);
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    (root.querySelector("head") ?? root).prepend(element);
  };
  // A router may have changed the address, and relative links go by the new one.
  if (document.baseURI.split("#")[0] !== url.split("#")[0]) add("base", {href: document.baseURI});
  if (onward) add("meta", {"http-equiv": "refresh", content: `0; url=${onward}`});
  const html = (document.doctype ? "<!DOCTYPE html>" : "") + root.outerHTML;
  return [html.length > limit ? null : html];
}"""
