import { $, badge, banner, downfall, fill, follow, isTroubled, make, moment, source, tallies } from "./page.js";

function row(bird) {
  const faults = bird.today?.faults;
  const cells = [
    [make("a", { href: `bird.html#${bird.key}` }, bird.name), make("small", {}, source(bird))],
    [badge(bird), make("small", {}, moment(bird))],
    ...Object.values(tallies(bird)),
    [
      bird.alarms.map((text) => make("div", { className: "alarm" }, text)),
      make("small", {}, faults ? `${faults} fault${faults > 1 ? "s" : ""} today` : !isTroubled(bird) && "none"),
    ],
  ];
  return make("tr", { className: isTroubled(bird) ? "bad" : "" }, cells.map((cell) => make("td", {}, cell)));
}

follow("api/birds", 2000, ({ folders, birds, unreadable, down }) => {
  const troubled = birds.filter(isTroubled).length + unreadable.length + down.length;
  document.title = troubled ? `${troubled} IN TROUBLE · songrig` : "songrig";
  $("folders").textContent = folders.join(", ");
  $("empty").hidden = birds.length > 0;
  const fallen = birds.filter(downfall).map((bird) => `${bird.name}: ${downfall(bird)}`);
  fill($("alarms"), [...fallen, ...down, ...unreadable].map((text) => banner(text)));
  fill($("birds"), birds.map(row));
});
