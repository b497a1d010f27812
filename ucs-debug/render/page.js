"use strict";
const search = document.getElementById("search");
const branches = [...document.querySelectorAll("#tree details")];
const hosts = [...document.querySelectorAll(".host")];
const wereOpen = branches.map((branch) => branch.open);

function rangesOf(element) {
  element.ranges ??= (element.dataset.ranks ?? "").split(",").filter(Boolean).map((text) => {
    const [first, last = first] = text.split("-").map(Number);
    return [first, last];
  });
  return element.ranges;
}

// Ranges are in order, so a job of a million ranks is searched by halves.
function overlaps(ranges, [first, last]) {
  let low = 0;
  for (let high = ranges.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (ranges[middle][1] < first) low = middle + 1;
    else high = middle;
  }
  return low < ranges.length && ranges[low][0] <= last;
}

function reveal(branch) {
  for (let at = branch; at; at = at.parentElement.closest("details")) {
    at.hidden = false;
    at.open = true;
  }
}

function filter() {
  const query = search.value.trim().toLowerCase();
  document.querySelectorAll(".match").forEach((frame) => frame.classList.remove("match"));
  branches.forEach((branch, i) => {
    branch.hidden = query !== "";
    branch.open = wereOpen[i];
  });
  hosts.forEach((host) => (host.hidden = false));
  document.getElementById("found").textContent = "";
  if (query === "") return;

  const rank = /^(?:rank\s*)?(\d+)$/.exec(query);
  const named = rank ? [] : hosts.filter((host) => host.firstChild.textContent.toLowerCase().includes(query));
  const wanted = rank ? [[+rank[1], +rank[1]]] : named.flatMap(rangesOf).sort((a, b) => a[0] - b[0]);
  const holdsWanted = (element) => wanted.length > 0 && rangesOf(element).some((range) => overlaps(wanted, range));

  branches.filter(holdsWanted).forEach(reveal);
  for (const frame of rank ? [] : document.querySelectorAll(".frame")) {
    if (`${frame.textContent} ${frame.firstChild.title}`.toLowerCase().includes(query)) {
      frame.classList.add("match");
      reveal(frame.closest("details"));
      frame.closest("details").querySelectorAll("details").forEach((below) => (below.hidden = false));
    }
  }

  const stacks = new Set(branches.filter((branch) => branch.id && !branch.hidden).map((branch) => "#" + branch.id));
  for (const host of hosts) {
    host.hidden = wanted.length > 0
      ? !holdsWanted(host)
      : ![...host.lastChild.children].some((cell) => stacks.has(cell.getAttribute("href")));
  }
  const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
  document.getElementById("found").textContent =
    `${count(stacks.size, "stack")}, ${count(hosts.filter((host) => !host.hidden).length, "host")}`;
}

search.addEventListener("input", filter);
document.getElementById("expand").addEventListener("click", () => branches.forEach((branch) => (branch.open = true)));
document.getElementById("collapse").addEventListener("click", () => branches.forEach((branch) => (branch.open = false)));
document.getElementById("map").addEventListener("click", (event) => {
  const target = event.target.getAttribute("href");
  if (target) reveal(document.querySelector(target));
});
