// A form with data-api="METHOD /path" is sent as JSON. A field named ":x" holds JSON itself, and
// fields named "x[]" make a list. data-then says where to go next; else the page is refreshed.

import { refresh, toast } from "./page.js";

async function call(api, body) {
  const [method, path] = api.split(" ");
  const headers = { "content-type": "application/json", "x-csrf-token": document.body.dataset.csrf };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The console does not answer. Nothing may have been saved.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error ?? `The console answered ${response.status}.`), {
    status: response.status,
  });
}

function fieldsOf(form, button) {
  const fields = {};
  for (const [key, text] of new FormData(form, button)) {
    const name = key.replace(/^:|\[\]$/g, "");
    const value = key.startsWith(":") ? JSON.parse(text) : text;
    const isList = key.endsWith("[]") || Array.isArray(value);
    fields[name] = isList ? [].concat(fields[name] ?? [], value) : value;
  }
  return fields;
}

// Only a page of this console, whatever the link that led to the login said.
function wantedPage() {
  const wanted = URL.parse(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  return wanted?.origin === location.origin ? wanted.href : "/";
}

async function submit(form, button) {
  const { confirm: question, then, done, secret } = form.dataset;
  if (question && !confirm(question)) return;
  const answer = await call(button?.dataset.api ?? form.dataset.api, fieldsOf(form, button));
  if (then === "next") return location.replace(wantedPage());
  if (then) return location.assign(then.replace(/\{(\w+)\}/, (_, name) => answer[name]));
  form.reset();
  form.closest("details")?.removeAttribute("open");
  await refresh();
  if (done) toast(done);
  if (secret) {
    const box = document.getElementById("secret");
    box.hidden = false;
    box.querySelector("span").textContent = secret;
    Object.assign(box.querySelector("input"), { value: answer.secret }).select();
  }
}

export function sendFormsToTheApi() {
  // The second half of a double click would land on whatever has taken the button's place.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[data-api] button")) event.preventDefault();
  });
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.dataset.api) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await submit(form, event.submitter);
    } catch (error) {
      if (error.status === 409) await refresh().catch(() => {});
      toast(error.message, true);
    } finally {
      form.ariaBusy = null;
    }
  });
}

export async function logInByLink() {
  const code = location.hash.slice(1);
  if (location.pathname !== "/login" || !code) return;
  history.replaceState(null, "", "/login");
  await call("POST /api/session/link", { code }).then(
    () => location.replace("/"),
    (error) => toast(error.message, true),
  );
}
