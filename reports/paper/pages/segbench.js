// What every page does: sorting, the menus, and fitting tables to paper.
"use strict";

/** The order that a click on this heading asks for: best first, and then the reverse. */
function nextOrder(heading) {
  const before = heading.getAttribute("aria-sort");
  return before ? (before === "ascending" ? "descending" : "ascending") : heading.dataset.first ?? "ascending";
}

const collator = new Intl.Collator("en", { numeric: true });

/** Compares two numbers or two texts. What is NaN comes last in either order. */
function inOrder(a, b, order) {
  const sign = order === "ascending" ? 1 : -1;
  if (typeof a === "string" && typeof b === "string") return sign * collator.compare(a, b);
  return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
}

for (const button of document.querySelectorAll("table.sortable th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const order = nextOrder(heading);
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    const value = (row) => {
      const cell = row.cells[heading.cellIndex];
      return cell.dataset.value === undefined ? cell.textContent : Number(cell.dataset.value);
    };
    body.append(...[...body.rows].sort((first, second) => inOrder(value(first), value(second), order)));
  });
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}
addEventListener("click", (event) => closeMenus(event.target.closest(".menu > summary")?.parentElement));
addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());

// Within the style sheet's margins and at its size for print, A4 is 54 rem wide. A wider table is shrunk to fit.
const PAPER_REMS = 52;
const openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint.push(...document.querySelectorAll("main > details:not([open])"));
  for (const part of openedForPrint) part.open = true;
  const paperWidth = PAPER_REMS * parseFloat(getComputedStyle(document.documentElement).fontSize);
  for (const table of document.querySelectorAll("table")) {
    table.classList.add("measured");
    table.style.setProperty("--fit", Math.min(1, paperWidth / table.offsetWidth));
    table.classList.remove("measured");
  }
});
addEventListener("afterprint", () => {
  for (const part of openedForPrint.splice(0)) part.open = false;
});
