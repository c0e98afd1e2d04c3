// Without scripts the page shows every option and every line.
document.documentElement.classList.add("scripted");

function showChosen(select) {
  const options = select.closest(".choice").querySelectorAll(":scope > .option");
  options.forEach((option, position) => option.classList.toggle("shown", position === select.selectedIndex));
}

document.addEventListener("change", ({ target }) => {
  for (const select of document.querySelectorAll("select[data-choice]")) {
    const twin = [...select.options].findIndex((option) => option.text === target.selectedOptions[0].text);
    if (select.dataset.choice !== target.dataset.choice || twin < 0) continue;
    const top = target.getBoundingClientRect().top;
    select.selectedIndex = twin;
    showChosen(select);
    scrollBy(0, target.getBoundingClientRect().top - top);
  }
});

// After Back, a browser may restore a menu without saying so.
addEventListener("pageshow", () => setTimeout(() => document.querySelectorAll("select[data-choice]").forEach(showChosen)));

function cellsOf(table) {
  const text = (cell) => {
    const detail = cell.querySelector("small")?.textContent;
    const words = ((cell.querySelector(":scope > span:not(.track)") ?? cell).textContent + (detail ? ` (${detail})` : ""))
      .replace(/\s+/g, " ").trim();
    // An apostrophe keeps a spreadsheet from running a user's text as a formula.
    if (cell.matches("td.number") && /^[+−]?[\d.,]+$/.test(words)) return words.replace("−", "-");
    return /^["=+\-@]/.test(words) ? `'${words}` : words;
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
  const rows = cellsOf(source), plain = document.createElement("table");
  for (const cells of rows) {
    const row = plain.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
  event.clipboardData.setData("text/plain", rows.map((cells) => cells.join("\t")).join("\n"));
  event.clipboardData.setData("text/html", plain.outerHTML);
  event.preventDefault();
});

function save(figure) {
  const whole = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  let width = 0, height = 0;
  for (const panel of figure.querySelectorAll(".panel > svg")) {
    const copy = whole.appendChild(panel.cloneNode(true)), box = panel.viewBox.baseVal;
    for (const [name, value] of Object.entries({ y: height, width: box.width, height: box.height })) copy.setAttribute(name, value);
    [width, height] = [Math.max(width, box.width), height + box.height];
  }
  for (const [name, value] of Object.entries({ viewBox: `0 0 ${width} ${height}`, width: `${width}pt`, height: `${height}pt` })) {
    whole.setAttribute(name, value);
  }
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
