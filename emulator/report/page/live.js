
// Swaps in the parts that have changed, and leaves the reader's place, focus and choices alone.
const received = new Map();

// The scene's controls are never replaced, since they would lose the focus or a drag.
function patch(old, part) {
  const holdsScene = (each) => each.querySelector(".scene");
  if (old.matches(".scene") && part.matches(".scene")) {
    for (const text of ["script", "figcaption"]) old.querySelector(text).replaceWith(part.querySelector(text));
  } else if (holdsScene(old) && holdsScene(part)) {
    const before = [...old.children], after = [...part.children];
    after.forEach((child, at) => before[at] ? patch(before[at], child) : old.append(child));
    before.slice(after.length).forEach((child) => child.remove());
  } else {
    old.replaceWith(part);
  }
}

function update(html) {
  const main = document.querySelector("main"), top = (id) => document.getElementById(id).getBoundingClientRect().top;
  const parts = [...new DOMParser().parseFromString(html, "text/html").querySelector("main").children];
  // The part that the reader is looking at stays where it is, whatever grows above it.
  const anchor = [...main.children].findLast(({ id }) => top(id) < Math.min(scrollY, innerHeight / 2));
  const place = anchor && top(anchor.id);
  main.style.minHeight = `${main.offsetHeight}px`;
  let previous = null;
  for (const part of parts) {
    const { id, outerHTML: source } = part, old = document.getElementById(id);
    if (received.get(id) !== source) {
      received.set(id, source);
      if (old) patch(old, part);
      else previous.after(part);
      if (document.getElementById(id).querySelector(".scene")) showScene();
    }
    previous = document.getElementById(id);
  }
  main.style.minHeight = "";
  if (anchor && top(anchor.id) !== place) scrollBy(0, top(anchor.id) - place);
}

let ended = false;

async function follow(seen) {
  if (ended) return;
  try {
    const response = await fetch(`?after=${seen}`), page = await response.text();
    if (page && !ended) update(page);
    seen = response.headers.get("X-Version");
  } catch (error) {
    console.warn(error);
  }
  setTimeout(follow, 500, seen);
}

// This request stays open until the run ends, so a tab whose timers are slowed still hears of it.
async function awaitEnd() {
  const reply = await fetch("?final", { cache: "no-store" }).catch(console.warn);
  ended = true;
  const page = await reply?.text().catch(console.warn);
  if (page) update(page);
  const status = document.querySelector(".status.running");
  if (status) Object.assign(status, { className: "status", textContent: "the command has ended" });
}

follow("");
awaitEnd();
