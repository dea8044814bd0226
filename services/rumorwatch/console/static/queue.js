// Keeps the queue live. It holds still while rows are selected, so that a decision applies to
// the cases as they were seen.

import { refresh } from "./page.js";

const picked = () => document.querySelectorAll("#live input:checked").length;
let events, isStale, isBusy, isPressed;

function showState() {
  const isOpen = events?.readyState === EventSource.OPEN;
  const state = picked() ? "Paused while you choose" : isOpen ? "Live" : "Connecting…";
  const label = document.getElementById("connection");
  label.textContent = state;
  label.classList.toggle("live", state === "Live");
  const bulk = document.getElementById("bulk");
  if (!bulk) return;
  bulk.hidden = !picked();
  document.getElementById("picked").textContent = `${picked()} selected`;
}

async function catchUp() {
  // Replacing a button between the press and the release would swallow the click.
  const isFree = () => !picked() && !isPressed;
  if (isBusy || !isStale || !isFree()) return;
  [isBusy, isStale] = [true, false];
  await refresh("live", () => isFree() || !(isStale = true)).catch(() => (isStale = true));
  isBusy = false;
}

// A browser allows few connections to one server, so a hidden tab gives its own up.
function listen() {
  if (document.hidden) return events?.close();
  if (events && events.readyState !== EventSource.CLOSED) return;
  events = new EventSource("/api/events");
  events.onmessage = events.onerror = () => {
    isStale = true;
    catchUp();
  };
}

export function keepTheQueueLive() {
  if (!document.getElementById("live")) return;
  listen();
  document.addEventListener("visibilitychange", listen);
  document.addEventListener("change", showState);
  document.addEventListener("pointerdown", () => (isPressed = true));
  for (const name of ["pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(name, () => setTimeout(() => (isPressed = false)));
  }
  setInterval(listen, 3000);
  setInterval(() => (showState(), catchUp()), 250);
}
