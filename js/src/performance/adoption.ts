// The button that gives the model the slider's threshold.
import { button, type Child, disable, h } from "../shared/dom";
import { formatNumber } from "../shared/format";
import type { View } from "../shared/widget";
import type { State } from "./data";

export function adoption(view: View<State>, level: () => number) {
  const element = button("Adopt", () => view.send("adopt", { threshold: level() }), {
    class: "mistic-primary",
  });

  /** Return what to say of the model's own threshold. */
  function update(moved: boolean, horizon = ""): Child[] {
    const adopted = view.get("adoptable") ? view.get("adopted") : null;
    const whyNot = view.get("why_not");
    const inUse = adopted !== null && Math.abs(level() - adopted) < 1e-9;
    disable(element, inUse || Boolean(whyNot));
    element.textContent = inUse && moved ? "Adopted" : "Adopt";
    element.hidden = !view.get("adoptable") && !whyNot;
    element.title = whyNot || "Make this the model’s threshold";
    return [
      whyNot && h("b", {}, `${whyNot} `),
      adopted !== null &&
        h("b", {}, `The model’s threshold is ${formatNumber(100 * adopted)}%${horizon}. `),
    ];
  }
  return { element, update };
}
