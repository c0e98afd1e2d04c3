// Without scripts, or in a browser too old for the menus' style rules, the page shows every option and every line.
document.documentElement.classList.toggle("scripted", CSS.supports("selector(:has(*))"));

// Menus with the same label switch together. The style sheet shows what each has chosen.
document.addEventListener("change", ({ target }) => {
  const top = target.getBoundingClientRect().top;
  for (const select of document.querySelectorAll("select[data-choice]")) {
    const twin = [...select.options].findIndex((option) => option.text === target.selectedOptions[0].text);
    if (select !== target && select.dataset.choice === target.dataset.choice && twin >= 0) select.selectedIndex = twin;
  }
  scrollBy(0, target.getBoundingClientRect().top - top);
});

const NUMBER = /^[+−-]?\d[\d,]*(\.\d+)?%?$/;

// A spreadsheet runs text that starts with = + - or @ as a formula, unless it is a number or follows an apostrophe.
function safeToPaste(text) {
  const words = text.replace(/\s+/g, " ").trim();
  if (NUMBER.test(words)) return words.replace("−", "-");
  // A negative number with more behind it, such as its interval, is safe with a true minus sign.
  if (words.startsWith("-") && NUMBER.test(words.split(" ")[0])) return `−${words.slice(1)}`;
  return /^["=+\-@]/.test(words) ? `'${words}` : words;
}

function cellsOf(table) {
  const text = (cell) => {
    const detail = cell.querySelector("small")?.textContent;
    let words = (cell.querySelector(":scope > span:not(.track)") ?? cell).textContent;
    if (cell.matches("td.number") && NUMBER.test(words)) words = words.replace("+", "");
    return safeToPaste(words + (detail ? ` (${detail})` : ""));
  };
  return [...table.rows].map((row) => [...row.cells].filter((cell) => !cell.matches(".plot")).map(text));
}

let tableToCopy = null;

// A selection across cells, or the button, copies the whole table with its hidden lines.
document.addEventListener("copy", (event) => {
  const around = getSelection().rangeCount ? getSelection().getRangeAt(0).commonAncestorContainer : null;
  const isAcross = around?.matches?.("tr, tbody, thead, table, .scroll, .table");
  const source = tableToCopy ?? (isAcross ? around.closest(".table").querySelector("table") : null);
  tableToCopy = null;
  if (!source) return;
  const textsOf = (selector) => [...source.closest(".table").querySelectorAll(selector)].map((part) => safeToPaste(part.textContent));
  const rows = cellsOf(source), [caption] = textsOf(".caption"), notes = textsOf(".note");
  const plain = document.createElement("table");
  plain.createCaption().textContent = caption;
  for (const cells of rows) {
    const row = plain.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
  const below = notes.map((note) => Object.assign(document.createElement("p"), { textContent: note }).outerHTML);
  event.clipboardData.setData("text/plain", [caption, ...rows.map((cells) => cells.join("\t")), ...notes].join("\n"));
  event.clipboardData.setData("text/html", plain.outerHTML + below.join(""));
  event.preventDefault();
});

// The panels keep the places, the sizes and the font that they have on the page.
function save(figure) {
  const SVG = "http://www.w3.org/2000/svg", panels = [...figure.querySelectorAll(".panel > svg")];
  const set = (element, attributes) => Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  const whole = document.createElementNS(SVG, "svg"), corner = figure.querySelector(".panels").getBoundingClientRect();
  const pointsPerPixel = panels[0].viewBox.baseVal.width / panels[0].getBoundingClientRect().width;
  set(whole.appendChild(document.createElementNS(SVG, "rect")), { width: "100%", height: "100%", fill: "#fff" });
  let right = 0, bottom = 0;
  for (const panel of panels) {
    // On a phone a panel may be scrolled sideways, so its place is that of its frame.
    const place = panel.parentElement.getBoundingClientRect(), size = panel.getBoundingClientRect();
    const [x, y, width, height] = [place.x - corner.x, place.y - corner.y, size.width, size.height].map((pixels) => pixels * pointsPerPixel);
    set(whole.appendChild(panel.cloneNode(true)), { x, y, width, height });
    [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
  }
  set(whole, { viewBox: `0 0 ${right} ${bottom}`, width: `${right}pt`, height: `${bottom}pt` });
  Object.assign(whole.style, { fontFamily: getComputedStyle(figure).fontFamily, strokeLinejoin: "round" });
  whole.querySelectorAll("text").forEach((text) => (text.style.whiteSpace = "pre"));
  const file = new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${figure.dataset.name}.svg` }).click();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.save")) save(target.closest("figure"));
  if (target.matches("button.copy")) {
    tableToCopy = target.closest(".table").querySelector("table");
    target.textContent = document.execCommand("copy") ? "Copied" : "Could not copy";
    setTimeout(() => (target.textContent = "Copy table"), 2000);
  }
  if (target.matches("button.all")) {
    const open = target.closest(".table").classList.toggle("open");
    target.dataset.closed ??= target.textContent;
    target.textContent = open ? "Show fewer" : target.dataset.closed;
    target.setAttribute("aria-expanded", open);
  }
});
