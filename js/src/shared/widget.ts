// What every widget's front end shares: typed traits, the error line, keys and cleaning up.
import { h } from "./dom";
import { type Edition, type PictureModel, renewPicture, warnOfOldPicture } from "./picture";

/** The part of anywidget's model that we use, and so all that a page without a kernel supplies. */
export interface Model<State> {
  get<Name extends keyof State>(name: Name): State[Name];
  set<Name extends keyof State>(name: Name, value: State[Name]): void;
  save_changes(): void;
  send(content: unknown, callbacks?: { iopub: { status(message: Status): void } }): void;
  on(event: string, callback: () => void): void;
  off(event: string, callback: () => void): void;
}

interface Status {
  content: { execution_state: string };
}

/** One display of a widget. */
export interface View<State> {
  root: HTMLElement;
  /** Aborts when this display is removed. */
  signal: AbortSignal;
  get<Name extends keyof State>(name: Name): State[Name];
  /** Change traits, here, in other displays and in Python. */
  set(changes: Partial<State>): void;
  /** Call the Python method `_on_<action>` with these keyword arguments. */
  send(action: string, args?: Record<string, unknown>): void;
  /** Call back now, and whenever one of the traits changes. */
  watch(names: (keyof State & string)[], callback: () => void): void;
  /** Count a finished paint in the root's `data-drawn`, which tests and screenshots wait for. */
  drawn(): void;
}

interface Common {
  error: string;
  /** Why the view is no longer true of its model. */
  stale?: string;
  /** How many actions Python has answered; absent in a page without a kernel. */
  _answered?: number;
  /** How many displays Python has heard of. */
  _greeted?: number;
  _picture?: Partial<Edition>;
}

/** Milliseconds without an answer, after which a view says that it is waiting. */
const PATIENCE = 400;

/** Make a module's default export. The root gets the classes `mistic` and `mistic-<name>`. */
export function defineWidget<State>(name: string, draw: (view: View<State>) => void) {
  function render({ model, el }: { model: Model<State & Common>; el: HTMLElement }) {
    const removal = new AbortController();
    const alert = h("div", { class: "mistic mistic-error", role: "alert" });
    const stale = h("div", { class: "mistic mistic-warning mistic-stale", role: "status" });
    const root = h("div", {
      class: `mistic mistic-${name}`,
      "data-lm-suppress-shortcuts": "true",
      onkeydown: keepKey,
    });
    const waiting = h(
      "div",
      { class: "mistic mistic-waiting", hidden: true },
      "Waiting for Python…",
    );
    const oldPicture = h(
      "div",
      { class: "mistic mistic-warning", role: "status", hidden: true },
      "The picture that this notebook saves of the view is out of date. Run its cell again.",
    );
    el.append(alert, stale, oldPicture, root, waiting);

    let timer: number | undefined;
    function awaitAnswer(): void {
      if (model.get("_answered") !== undefined)
        timer ??= setTimeout(() => (waiting.hidden = false), PATIENCE);
    }

    const view: View<State & Common> = {
      root,
      signal: removal.signal,
      get: (trait) => model.get(trait),
      set(changes) {
        for (const [trait, value] of Object.entries(changes)) {
          // An unchanged value is not sent, so it would never be answered.
          if (JSON.stringify(model.get(trait as keyof State)) !== JSON.stringify(value))
            awaitAnswer();
          model.set(trait as keyof State, value);
        }
        model.save_changes();
      },
      send(action, args = {}) {
        awaitAnswer();
        model.send({ action, ...args });
      },
      watch(traits, callback) {
        for (const trait of traits) {
          model.on(`change:${trait}`, callback);
          removal.signal.addEventListener("abort", () => model.off(`change:${trait}`, callback));
        }
        callback();
      },
      drawn() {
        root.dataset.drawn = String(Number(root.dataset.drawn ?? 0) + 1);
      },
    };
    view.watch(["error"], () => {
      alert.textContent = model.get("error") ?? "";
      alert.hidden = !alert.textContent;
    });
    view.watch(["stale"], () => {
      stale.textContent = model.get("stale") ?? "";
      stale.hidden = !stale.textContent;
    });
    view.watch(["_answered"], () => {
      clearTimeout(timer);
      timer = undefined;
      waiting.hidden = true;
    });
    view.watch(["_picture"], () => warnOfOldPicture(model, oldPicture));
    greet(model, removal.signal);
    draw(view as View<State>);
    return () => removal.abort();
  }
  return { initialize: ({ model }: { model: PictureModel }) => renewPicture(model), render };
}

/**
 * Tell Python of a new display, and ask for another model if this one misses the reply.
 * anywidget still draws a model that took over two seconds to start, but never updates it.
 */
function greet(model: Pick<Model<Common>, "get" | "send">, removed: AbortSignal): void {
  const before = model.get("_greeted");
  function check(): void {
    if (!removed.aborted && model.get("_greeted") === before) model.send({ action: "renew" });
  }
  // The kernel turns idle after its reply, however long it was busy before.
  function status({ content }: Status): void {
    if (content.execution_state === "idle") setTimeout(check, PATIENCE);
  }
  model.send({ action: "watch" }, { iopub: { status } });
}

/** JupyterLab would take arrows and letters as notebook commands. */
function keepKey(event: KeyboardEvent): void {
  event.stopPropagation();
}

/** View a `Bytes` trait as numbers, copying only if the buffer is misaligned. */
export function typed<Numbers>(
  kind: {
    new (buffer: ArrayBufferLike, offset: number, length: number): Numbers;
    BYTES_PER_ELEMENT: number;
  },
  { buffer, byteOffset, byteLength }: DataView,
): Numbers {
  const length = byteLength / kind.BYTES_PER_ELEMENT;
  if (byteOffset % kind.BYTES_PER_ELEMENT === 0) return new kind(buffer, byteOffset, length);
  return new kind(buffer.slice(byteOffset, byteOffset + byteLength), 0, length);
}
