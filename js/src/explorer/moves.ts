// Moves that Python has not answered yet. One message is in flight at a time, so that a slow
// model skips positions instead of falling behind; meanwhile the readout follows the curves.
import { readAt, type Reading, valueAlong } from "../counterfactual-path/data";
import type { View } from "../shared/widget";
import { shareOf, type Traits } from "./data";

export interface Present {
  values: (number | null)[];
  position: number | null;
  reading: Reading;
}

export function pendingMoves(view: View<Traits>, repaint: () => void) {
  const values = new Map<number, number | null>();
  let position: number | null = null;
  let awaited: string | null = null;
  let unsent = false;

  function send(): void {
    unsent = awaited !== null;
    if (unsent) return;
    awaited = String(Math.random());
    view.send("move", {
      row: view.get("_scene").row,
      position,
      values: [...values],
      receipt: awaited,
    });
  }

  // Any receipt will do: another display's may have overwritten ours.
  view.watch(["_receipt"], () => {
    if (awaited === null) return;
    awaited = null;
    if (unsent) return send();
    values.clear();
    position = null;
    repaint();
  });

  function present(): Present {
    const { path, features: marks } = view.get("_scene");
    const answer = view.get("_answer");
    const { threshold } = path.gauge;
    const along = position;
    const base = answer.features.map((dial, at) =>
      along === null ? dial.value : valueAlong(dial, marks[at]!, along),
    );
    let reading = readAt(along === null ? answer.here : path, along ?? 0, threshold);
    for (const [at, value] of values) {
      if (value === base[at]) continue;
      const [dial, { typical }] = [answer.features[at]!, marks[at]!];
      reading = readAt(dial.curve, shareOf(dial, value ?? typical), threshold);
      base[at] = value;
    }
    return {
      values: base,
      position: values.size ? null : (along ?? answer.position),
      reading,
    };
  }

  return {
    present,
    set(slider: number, value: number | null): void {
      values.delete(slider); // The latest move goes last.
      values.set(slider, value);
      repaint();
      send();
    },
    walk(share: number): void {
      values.clear();
      position = share;
      repaint();
      send();
    },
  };
}
