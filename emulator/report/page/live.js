
// Swaps in the parts that have changed, and leaves the reader's place and choices alone.
const received = new Map();

function update(html) {
  const main = document.querySelector("main"), { scrollX, scrollY } = window;
  const parts = [...new DOMParser().parseFromString(html, "text/html").querySelector("main").children];
  main.style.minHeight = `${main.offsetHeight}px`;
  let previous = null;
  for (const part of parts) {
    const old = document.getElementById(part.id), source = part.outerHTML;
    const held = old?.querySelector("input:active");
    if (received.get(part.id) !== source && !held) {
      received.set(part.id, source);
      const focused = old?.querySelector("input:focus");
      if (old) old.replaceWith(part);
      else previous.after(part);
      if (part.querySelector(".scene")) showScene();
      if (focused) part.querySelector("input")?.focus({ preventScroll: true });
    }
    previous = document.getElementById(part.id);
  }
  main.style.minHeight = "";
  window.scrollTo(scrollX, scrollY);
}

async function follow(seen) {
  try {
    const response = await fetch(`?after=${seen}`);
    if (response.status === 200) update(await response.text());
    const version = response.headers.get("X-Version");
    if (version !== "final") return setTimeout(follow, 500, version);
  } catch (error) {
    console.warn(error);
  }
  const status = document.querySelector(".status.running");
  if (status) Object.assign(status, { className: "status", textContent: "the command has ended" });
}

follow("");
