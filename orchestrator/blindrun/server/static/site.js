// Every page works without this script. It adds local times, live updates and upload progress.
"use strict";

const POLL_MS = 2000;
// With this header the server keeps a waiting notice for the page that the viewer will see.
const FROM_SCRIPT = ["X-Requested-With", "script"];

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const get = (url) => fetch(url, { headers: [FROM_SCRIPT] });

function showLocalTimes(root) {
  const parts = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  const format = new Intl.DateTimeFormat("en-GB", { ...parts, timeZoneName: "short" });
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
  for (const element of root.querySelectorAll("[data-zone]")) {
    element.textContent = `In your time zone, ${format.resolvedOptions().timeZone}.`;
  }
  for (const element of root.querySelectorAll("[data-until]")) {
    element.textContent = timeLeft(new Date(element.dataset.until) - Date.now());
  }
}

function timeLeft(ms) {
  const minutes = Math.floor(ms / 60000);
  const hours = Math.floor(minutes / 60);
  if (ms < 0) return "passed";
  if (hours >= 48) return `${Math.floor(hours / 24)} days left`;
  if (hours) return `${hours} h ${minutes % 60} min left`;
  return minutes ? `${minutes} min left` : "under a minute left";
}

// Each [data-part] is replaced when the server's version differs, for as long as one is [data-live].
// A part's source is remembered, since showLocalTimes and the log change the page's own copy.
async function keepFresh(sources) {
  const url = document.body.dataset.url;
  const readLog = logReader();
  let took = 0;
  while (document.querySelector("[data-live]")) {
    // A busy server is asked less often.
    await pause(Math.min(POLL_MS + 5 * took, 10 * POLL_MS));
    if (document.hidden) continue;
    const began = performance.now();
    try {
      const response = await get(url);
      if (response.redirected) return location.assign(url);
      if (!response.ok) throw new Error(response.statusText);
      const page = parse(await response.text());
      await readLog();
      for (const part of page.querySelectorAll("[data-part]")) {
        if (sources.get(part.id) === part.outerHTML) continue;
        sources.set(part.id, part.outerHTML);
        showLocalTimes(part);
        replacePart(part);
      }
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
    took = performance.now() - began;
  }
}

function replacePart(part) {
  const old = document.getElementById(part.id);
  if (!old) return;
  const controls = () => [...old.querySelectorAll("a, button, summary, [tabindex]")];
  const name = (control) => control.href || control.ariaLabel || control.textContent;
  const focused = controls().find((control) => control === document.activeElement);
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  old.replaceChildren(...part.childNodes);
  old.toggleAttribute("data-live", part.hasAttribute("data-live"));
  old.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused) controls().find((control) => name(control) === name(focused))?.focus({ preventScroll: true });
}

// The log is read on from where it stopped, and from the start once a new attempt has begun.
function logReader() {
  const log = document.querySelector("[data-log]");
  if (!log) return async () => {};
  let { offset, attempt } = log.dataset;
  log.scrollTop = log.scrollHeight;
  return async function read() {
    const response = await get(`${log.dataset.log}?offset=${offset}&shown=true`);
    if (!response.ok || response.redirected) return;
    if (response.headers.get("X-Attempt") !== attempt) {
      [offset, attempt] = [0, response.headers.get("X-Attempt")];
      log.textContent = "";
      return read();
    }
    const text = await response.text();
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
    offset = response.headers.get("X-Offset");
    if (text) log.append(text);
    if (following) log.scrollTop = log.scrollHeight;
  };
}

// The text fields are checked first, so that a typing error does not cost a long upload. A refusal
// is shown without leaving the page, which keeps the chosen file.
function uploadWithProgress(form) {
  const box = form.querySelector("[data-progress]");
  const [bar, words] = [box.querySelector("progress"), box.querySelector("[role=status]")];
  const button = form.querySelector("button");
  const stay = (event) => event.preventDefault();

  function busy(is) {
    [button.disabled, box.hidden] = [is, !is];
    (is ? addEventListener : removeEventListener)("beforeunload", stay);
  }

  function refuse(reason) {
    const alert = document.getElementById("refusal");
    alert.querySelector(".written").textContent = reason;
    alert.hidden = false;
    alert.focus();
  }

  function showProgress({ loaded, total }) {
    const megabytes = (bytes) => (bytes / 2 ** 20).toFixed(1);
    bar.value = loaded / total;
    words.textContent = loaded < total
      ? `Sent ${megabytes(loaded)} of ${megabytes(total)} MB. Keep this page open.`
      : "Sent. The server is storing your system; keep this page open.";
  }

  const post = (url, body, onprogress) => new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader(...FROM_SCRIPT);
    request.upload.onprogress = onprogress;
    request.onloadend = () => resolve(request);
    request.send(body);
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const data = new FormData(form);
    if (["vm", "host"].includes(data.get("kind"))) data.delete("file");
    const texts = [...data].map(([name, value]) => (value instanceof File ? ["size", value.size] : [name, value]));
    bar.removeAttribute("value");
    words.textContent = "Checking…";
    document.getElementById("refusal").hidden = true;
    busy(true);
    let answer = await post(form.dataset.check, new URLSearchParams(texts), null);
    if (answer.status === 204) answer = await post(form.action, data, showProgress);
    busy(false);
    if (answer.status === 200) return location.assign(answer.responseURL);
    const reason = answer.getResponseHeader("Content-Type")?.includes("json")
      ? JSON.parse(answer.responseText).error.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
      : parse(answer.responseText).querySelector("#refusal .written")?.textContent;
    const fault = answer.status ? `The server answered with status ${answer.status}.` : "The connection broke.";
    refuse(reason || `${fault} Look under Systems to see whether your system arrived; if not, submit it again.`);
  });
}

// A link's secret follows its #, which no request holds. It moves from the address into the form.
function takeSecret() {
  const box = document.querySelector("[data-link]");
  if (!box || location.hash.length < 30) return;
  box.querySelector("input").value = location.hash;
  box.hidden = true;
  history.replaceState(null, "", location.pathname);
}

const sources = new Map([...document.querySelectorAll("[data-part]")].map((part) => [part.id, part.outerHTML]));
showLocalTimes(document);
if (document.querySelector("[data-until]")) setInterval(() => showLocalTimes(document), 10000);
document.querySelector("#refusal:not([hidden])")?.focus();
document.querySelectorAll("form[data-check]").forEach(uploadWithProgress);
takeSecret();
addEventListener("hashchange", takeSecret);
keepFresh(sources);
