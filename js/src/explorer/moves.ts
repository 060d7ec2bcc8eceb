// Requests that Python has not answered yet. One move is in flight at a time, so that a slow
// model skips positions instead of falling behind.
import { readAt, type Reading } from "../counterfactual-path/data";
import type { View } from "../shared/widget";
import type { Traits } from "./data";

export type Ask = (request: string, args: Record<string, unknown>) => void;
export type Edits = Map<number, number | null>;

export interface Present {
  values: (number | null)[];
  step: number | null;
  /** Null unless Python has said what the model answers for these very values. */
  reading: Reading | null;
}

/** Return what to show after a `step` along the path, then some `edits`, by slider. */
export function present(
  { path, features: marks }: Traits["_scene"],
  answer: Traits["_answer"],
  step: number | null,
  edits: Edits,
): Present {
  const last = path.output.length - 1;
  const values = answer.features.map((dial, at) =>
    step === null ? dial.value : (marks[at]!.steps[step] ?? marks[at]!.from),
  );
  const moved = [...edits].filter(([at, value]) => value !== values[at]);
  for (const [at, value] of moved) values[at] = value;
  if (!moved.length) {
    const reading = step === null ? readAt(answer.here, 0) : readAt(path, Math.min(step, last));
    const answered = answer.position === null ? null : answer.position * last;
    return { values, step: step ?? answered, reading };
  }
  // A curve tells only of its own slider's stops, with every other one as Python last had it.
  const [at, value] = moved[0]!;
  const { options, stops, curve } = answer.features[at]!;
  const stop = value === null ? -1 : options.length ? value : stops.indexOf(value);
  const known = step === null && moved.length === 1 && stop >= 0;
  return { values, step: null, reading: known ? readAt(curve, stop) : null };
}

export function requests(view: View<Traits>, repaint: () => void) {
  const edits: Edits = new Map();
  let step: number | null = null;
  let unsent = false;
  let awaited: { receipt: string; request: string }[] = [];
  const awaits = (kind: string) => awaited.some(({ request }) => request === kind);

  const ask: Ask = (request, args) => {
    // Moves that were held back came first.
    if (unsent && request !== "move") move();
    const receipt = String(Math.random());
    awaited.push({ receipt, request });
    view.send("ask", { receipt, request, ...args });
    repaint();
  };

  function move(): void {
    unsent = false;
    ask("move", { row: view.get("_scene").row, step, values: [...edits] });
  }

  function moveSoon(): void {
    unsent = true;
    if (awaits("move")) repaint();
    else move();
  }

  view.watch(["_receipt"], () => {
    const answered = awaited.findIndex(({ receipt }) => receipt === view.get("_receipt"));
    if (answered < 0) return;
    awaited = awaited.slice(answered + 1);
    if (awaits("move")) return;
    if (unsent) return move();
    edits.clear();
    step = null;
    repaint();
  });

  return {
    ask,
    waiting: () => awaited.length > 0,
    present(): Present {
      const now = present(view.get("_scene"), view.get("_answer"), step, edits);
      return awaits("row") || awaits("step") ? { ...now, reading: null } : now;
    },
    set(slider: number, value: number | null): void {
      edits.delete(slider); // The latest move goes last.
      edits.set(slider, value);
      moveSoon();
    },
    walk(to: number): void {
      edits.clear();
      step = to;
      moveSoon();
    },
  };
}
