import { logInByLink, sendFormsToTheApi } from "./actions.js";
import { listenForKeys } from "./keys.js";
import { keepTheQueueLive } from "./queue.js";

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

sendFormsToTheApi();
listenForKeys();
keepTheQueueLive();
logInByLink();
addEventListener("hashchange", logInByLink);
