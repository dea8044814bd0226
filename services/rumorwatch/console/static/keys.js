// Keyboard shortcuts. One that would decide a case only moves the focus to its button.

function move(by) {
  const links = [...document.querySelectorAll(".row .subject")];
  const at = links.findIndex((link) => link.closest(".row").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
}

function selectAll() {
  const boxes = [...document.querySelectorAll(".row input[type=checkbox]")];
  const wanted = boxes.some((box) => !box.checked);
  for (const box of boxes) if (box.checked !== wanted) box.click();
}

const here = () => document.activeElement.closest(".row") ?? document.querySelector(".case");
const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  a: selectAll,
  x: () => here()?.querySelector("input[type=checkbox]")?.click(),
  t: () => here()?.querySelector(".take")?.click(),
  q: () => location.assign("/"),
};

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    // On a checkbox, Enter would press its form's first button, which decides or merges.
    const isSlip = event.repeat || event.target.type === "checkbox";
    if (event.key === "Enter" && isSlip) return event.preventDefault();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!target && !Object.hasOwn(ACTIONS, event.key)) return;
    event.preventDefault();
    if (target) target.focus();
    else ACTIONS[event.key]();
  });
}
