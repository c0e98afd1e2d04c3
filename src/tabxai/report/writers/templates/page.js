// Without scripts, and in print, the page shows every option and every line.
document.documentElement.classList.add("scripted");

document.addEventListener("change", ({ target }) => {
  for (const select of document.querySelectorAll("select[data-choice]")) {
    const twin = [...select.options].findIndex((option) => option.text === target.selectedOptions[0].text);
    if (select.dataset.choice !== target.dataset.choice || twin < 0) continue;
    const top = target.getBoundingClientRect().top;
    select.selectedIndex = twin;
    const options = select.closest(".choice").querySelectorAll(":scope > .option");
    options.forEach((option, position) => option.classList.toggle("shown", position === twin));
    scrollBy(0, target.getBoundingClientRect().top - top);
  }
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("button.all")) return;
  const open = target.closest(".table").classList.toggle("open");
  target.dataset.closed ??= target.textContent;
  target.textContent = open ? "Show fewer" : target.dataset.closed;
  target.setAttribute("aria-expanded", open);
});

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
