// Showing a message, and bringing a part of the page up to date without losing the reader's place.

let toastTimer;

export function toast(message, isError = false) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.className = isError ? "error" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), isError ? 12000 : 4000);
}

// `wanted` is asked again once the answer is in, since the person may have started something.
export async function refresh(id = "main", wanted = () => true) {
  const response = await fetch(location.href);
  if (new URL(response.url).pathname === "/login") return location.assign(response.url);
  // A claim that was merged leads to its new home.
  if (response.redirected) history.replaceState(null, "", response.url);
  if (!response.ok) throw new Error(`The console answered ${response.status}.`);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!wanted()) return;
  document.body.dataset.csrf = fresh.body.dataset.csrf;
  // The first alert replaces the whole of an empty queue.
  const hasCases = (root) => root.getElementById("live")?.dataset.hasCases;
  if (hasCases(fresh) !== hasCases(document)) id = "main";

  const old = document.getElementById(id);
  const part = fresh.getElementById(id);
  for (const field of old.querySelectorAll("textarea[id], select[id], input[id]:not([type=checkbox])")) {
    const twin = fresh.getElementById(field.id);
    if (twin && field.value !== field.defaultValue) twin.value = field.value;
  }
  for (const box of old.querySelectorAll("input[data-version]:checked")) {
    const twin = fresh.getElementById(box.id);
    if (twin?.dataset.version === box.dataset.version) twin.checked = true;
  }
  for (const details of old.querySelectorAll("details[id][open]")) {
    fresh.getElementById(details.id)?.setAttribute("open", "");
  }
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const place = [...old.querySelectorAll(".row")].findIndex((row) => row.contains(focused));
  old.replaceChildren(...part.childNodes);
  if (!focused) return;
  const rows = old.querySelectorAll(".row .subject");
  const next = document.getElementById(focused.id) ?? rows[Math.min(Math.max(place, 0), rows.length - 1)];
  (next ?? document.getElementById("main")).focus({ preventScroll: true });
}
