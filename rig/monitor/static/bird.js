import { drawCharts } from "./charts.js";
import { $, badge, banner, clock, downfall, fill, follow, isTroubled, make, moment, source, tallies } from "./page.js";
import { scroll } from "./sonogram.js";

const ORDER_MS = 10000, GOOD_NEWS_MS = 15000;
const api = `api/birds/${encodeURIComponent(location.hash.slice(1))}`;
addEventListener("hashchange", () => location.reload());

follow(api, 1000, (bird) => {
  document.title = `${isTroubled(bird) ? "IN TROUBLE · " : ""}${bird.name} · songrig`;
  fill($("name"), [make("span", {}, bird.name), badge(bird)]);
  $("about").textContent = [bird.protocol, source(bird), moment(bird)].filter(Boolean).join(" · ");
  $("arm").hidden = !(bird.disarmed && bird.state === "running");
  const notices = [bird.disarmed && "Disarmed: he gets no stimuli until a person arms the box.", bird.notice];
  fill($("alarms"), [
    ...[downfall(bird), ...bird.alarms].filter(Boolean).map((text) => banner(text)),
    ...notices.filter(Boolean).map((text) => banner(text, "mild")),
  ]);
  fill($("tiles"), Object.entries(tallies(bird)).map(
    ([title, figure]) => make("div", {}, make("small", {}, title), figure)));
  fill($("happenings"), bird.happenings.reverse().map(({ when_s, kind, text }) =>
    make("li", { className: kind === "fault" ? "alarm" : "" },
      make("small", {}, clock(when_s)), text || make("i", {}, `told: ${kind}`))));
  drawCharts($("charts"), bird.charts);
});
scroll($("sonogram"), `${api}/song`);

/** Success is claimed only when the rig has logged the order. Returns whether it has. */
async function tell(order, line, done, failed) {
  const say = (text, tone) =>
    Object.assign(line, { hidden: !text, className: `banner ${tone}`, textContent: text });
  say("Waiting for the rig…", "mild");
  let why;
  try {
    const response = await fetch(`${api}/tell`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(order),
      signal: AbortSignal.timeout(ORDER_MS),
    });
    why = response.ok ? "" : await response.text();
  } catch {
    why = "the monitor does not answer";
  }
  const time = new Date().toLocaleTimeString();
  if (why) say(`${time}: ${failed} (${why})`, "");
  else say(done && `${time}: ${done}`, "good");
  // Good news goes stale, and the badge has the present state.
  const said = line.textContent;
  if (!why) setTimeout(() => line.textContent === said && say("", ""), GOOD_NEWS_MS);
  return !why;
}

$("disarm").onclick = () => tell({ kind: "disarm" }, $("reply"),
  "The rig disarmed. It stays so until a person arms it.",
  "Disarm is NOT CONFIRMED. To be sure, open the interlock or switch the laser off.");

$("arm").onclick = () => confirm(`Give stimuli to ${$("name").firstChild.textContent} again?`) &&
  tell({ kind: "arm" }, $("reply"), "The rig armed.", "Arm is NOT CONFIRMED.");

$("note").onsubmit = async (event) => {
  event.preventDefault();
  const order = { kind: "note", text: event.target.elements.text.value };
  if (await tell(order, $("noted"), "", "The note is NOT CONFIRMED.")) event.target.reset();
};
