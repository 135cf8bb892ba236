// What both pages share. Text reaches a page only as text nodes, so it is never read as HTML.

const PATIENCE_MS = 5000;

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Changes only what differs, so that a refresh spoils no click and no selection. */
export function fill(node, children) {
  while (node.childNodes.length > children.length) node.lastChild.remove();
  children.forEach((child, n) => {
    const old = node.childNodes[n];
    if (!old) node.append(child);
    else if (old.cloneNode().isEqualNode(child.cloneNode())) fill(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
}

export async function ask(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Keeps the page fresh, or else says that it is not. */
export async function follow(path, everyMs, show) {
  let seen = new Date();
  for (;;) {
    let trouble = "";
    try {
      show(await ask(path));
      seen = new Date();
    } catch (error) {
      const why = error.name === "Error" ? error.message : "the monitor does not answer";
      trouble = `NO NEWS since ${seen.toLocaleTimeString()}: ${why}. ` +
        "This page is out of date, and a rig may still be running and armed.";
      document.title = "NO NEWS · songrig";
    }
    Object.assign($("lost"), { hidden: !trouble, textContent: trouble });
    document.body.classList.toggle("lost", Boolean(trouble));
    await pause(everyMs);
  }
}

export const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** The rig's local time, whatever the browser's zone. */
export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19);

const DOWN = { died: "The run has DIED", frozen: "The run is FROZEN", unreadable: "Its session is UNREADABLE" };

export function downfall(bird) {
  const last = bird.now_s ? ` The last audio is from ${moment(bird)}.` : "";
  return DOWN[bird.state] ? `${DOWN[bird.state]}.${last}` : "";
}

export const isTroubled = (bird) => Boolean(downfall(bird) || bird.alarms.length);

export const moment = (bird) => bird.today ? `${bird.today.date ?? "undated"} ${clock(bird.now_s)}` : "";

export const banner = (text, tone = "") => make("p", { className: `banner ${tone}` }, text);

const KINDS = { dry: "dry run", rehearsal: "rehearsal", simulation: "simulation" };

export function badge(bird) {
  let state = bird.state;
  if (state === "running") state = bird.disarmed ? "disarmed" : isTroubled(bird) ? "fault" : state;
  // Only a run whose stimuli reach a real bird earns the green badge.
  if (state === "running" && KINDS[bird.kind]) return make("span", { className: "state unreal" }, KINDS[bird.kind].toUpperCase());
  return make("span", { className: `state ${state}` }, state.toUpperCase());
}

export const source = (bird) =>
  [bird.box, KINDS[bird.kind], !bird.live && !bird.dry && "real outputs"].filter(Boolean).join(" · ");

const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const figure = (value, note) => [make("b", {}, value), make("small", {}, note)];

/** The day's figures, by their titles. */
export function tallies({ today, disk_gb }) {
  const { age, songs, rules = [], lights = [], dropped, latency_ms } = today ?? {};
  const or = (shown) => (shown?.length ? shown : figure("–"));
  const rate = (rule) => (rule.rate === null ? "–" : `${number(100 * rule.rate)}%`);
  return {
    "Age": or(Number.isInteger(age) && figure(`${age} d`, "post hatch")),
    "Songs today": or(today && figure(number(songs), dropped > 0 && `${dropped} stimuli dropped`)),
    "Hit rate": or(rules.length && figure(
      rules.map(rate).join(" · "), rules.map((rule) => rule.name).join(" · "))),
    "Light used": or(lights.map(({ output, light_s, budget_s }) => [
      make("b", {}, `${number(light_s, 1)} s`),
      budget_s < 86400 && make("progress", { max: budget_s, value: light_s }),
      make("small", {}, budget_s < 86400 ? `of ${number(budget_s, 1)} s, ${output}` : `${output}, no budget`),
    ])),
    "Latency": or(latency_ms && figure(
      `${number(latency_ms[0], 1)} ms`, `99% in ${number(latency_ms[1], 1)} ms`)),
    "Disk free": or(disk_gb >= 0 && figure(`${number(disk_gb, disk_gb < 10 ? 1 : 0)} GB`)),
  };
}

/** A canvas's pen, cleared and in CSS pixels. */
export function pen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return [context, width, height];
}

export const [INK, FAINT, LINE, LIGHT, SOUND] = ["ink", "faint", "line", "light", "sound"].map(
  (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
