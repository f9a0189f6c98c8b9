// Keeps the report's figures current, and leaves the rest of the page as it is.
"use strict";

{
  const pause = 1000 * document.currentScript.dataset.seconds;

  const reload = async () => {
    try {
      const response = await fetch(location.href);
      if (!response.ok) throw new Error(response.statusText);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of ["body > header", "body > dl", "body > main"]) {
        document.querySelector(part).replaceWith(fresh.querySelector(part));
      }
    } catch {
      Object.assign(document.querySelector("header strong"), { textContent: "No answer", className: "warn" });
    }
    setTimeout(reload, pause);
  };

  setTimeout(reload, pause);
}
