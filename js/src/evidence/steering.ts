// Under the table: what can be done with the selected feature, and the changes that await a refit.
import { button, type Child, clippedName, fill, h, keepingFocus } from "../shared/dom";
import type { View } from "../shared/widget";

interface Detail {
  name: string;
  state: string;
  forced: boolean;
  banned: boolean;
  searching: boolean;
  substitutes: { name: string; correlation: string; change: string }[] | null;
}

export interface Steering {
  steerable: boolean;
  working: boolean;
  detail: Detail | null;
  pending: string;
  warnings: string[];
}

export function steering(view: View<{ scene: Steering }>, heir: HTMLElement) {
  const constraining = (label: string, kind: string, held: "forced" | "banned") =>
    button(label, () => {
      const { detail } = view.get("scene");
      view.send("constrain", { name: detail?.name, kind, on: !detail?.[held] });
    });
  const force = constraining("Force in", "keep", "forced");
  const ban = constraining("Ban", "exclude", "banned");
  const run = (label: string, start: () => void, attributes = {}) =>
    h(
      "button",
      {
        type: "button",
        onclick: ({ detail }) => detail < 2 && !view.get("scene").working && start(),
        ...attributes,
      },
      label,
    );
  const refit = run("Refit", () => view.send("refit"), { class: "mistic-primary" });
  const discard = run("Discard", () => view.send("discard"));
  const [about, changes] = [0, 1].map(() => h("div", { class: "text", "aria-live": "polite" }));
  const [others, warnings] = [h("div"), h("div")];
  const hint = h("div", { class: "mistic-note" }, "Click a feature to force, ban or replace it.");
  const card = h(
    "div",
    { class: "mistic-card" },
    h("div", { class: "mistic-toolbar" }, about, force, ban),
    others,
  );
  const bar = h("div", { class: "mistic-card mistic-toolbar" }, changes, discard, refit);
  const element = h("div", { class: "steering" }, hint, card, bar, warnings);

  function substitutes({ name, searching, substitutes }: Detail): Child {
    const note = (text: string) => h("div", { class: "mistic-note" }, text);
    if (!substitutes) return searching && note("Looking for substitutes…");
    if (!substitutes.length) return note("No other column could stand in for it.");
    return h(
      "div",
      { class: "substitutes" },
      ...["Substitute", "Correlation", "Change in selection score", ""].map(note),
      ...substitutes.flatMap(({ name: substitute, correlation, change }) => [
        clippedName(substitute),
        h("span", { class: "number" }, correlation),
        h("span", { class: "number" }, change),
        run("Swap in", () => view.send("swap", { name, substitute }), {
          "aria-label": `Swap in ${substitute}`,
        }),
      ]),
    );
  }

  let listed = "";
  function draw({ steerable, working, detail, pending, warnings: texts }: Steering): void {
    hint.hidden = !steerable || Boolean(detail);
    card.hidden = !detail;
    if (detail) {
      fill(about, h("strong", {}, detail.name), h("span", { class: "mistic-note" }, detail.state));
      force.ariaPressed = String(detail.forced);
      ban.ariaPressed = String(detail.banned);
      if (listed !== (listed = JSON.stringify(detail))) fill(others, substitutes(detail));
    }
    bar.hidden = !pending && !working;
    changes.textContent = working ? "Retraining…" : pending;
    refit.ariaDisabled = discard.ariaDisabled = String(working);
    fill(warnings, ...texts.map((text) => h("div", { class: "mistic-warning" }, text)));
  }
  const update = (scene: Steering) =>
    keepingFocus(
      element,
      () => heir,
      () => draw(scene),
    );
  return { element, update };
}
