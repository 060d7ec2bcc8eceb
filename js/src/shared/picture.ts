// The notebook stores a picture beside each view (widgets/picture.py). After a reload, the page has
// forgotten which output Python's updates are for, so the view writes them into the notebook itself.

export interface Edition {
  name: string;
  edition: number;
}

interface Output {
  data: unknown;
  metadata: { mistic_picture?: Edition };
}

interface Outputs {
  length: number;
  get(at: number): Output;
  set(at: number, output: Output & { output_type: string }): void;
}

export interface PictureModel {
  get(name: "_picture"): Partial<Edition> | undefined;
  send(content: unknown): void;
  on(event: string, callback: (output: Output) => void): void;
  /** JupyterLab's and Notebook's lead to the document. */
  widget_manager?: { context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } } };
}

/** Milliseconds in which an update that did find its output has been drawn. */
const SETTLING = 1000;

type Reader = Pick<PictureModel, "get" | "widget_manager">;

const cellsOf = (model: Reader) => model.widget_manager?.context?.model?.cells;

/** Where the notebook holds a picture older than this one. */
function outdated(model: PictureModel, latest: Partial<Edition> = {}): [Outputs, number][] {
  const found: [Outputs, number][] = [];
  for (const { outputs } of cellsOf(model) ?? [])
    for (let at = 0; outputs && at < outputs.length; at++) {
      const stored = outputs.get(at).metadata.mistic_picture;
      if (stored && stored.name === latest.name && stored.edition < latest.edition!)
        found.push([outputs, at]);
    }
  return found;
}

/** Keep the stored picture current, whether or not the view is on the screen. */
export function renewPicture(model: PictureModel): void {
  function check(): void {
    if (outdated(model, model.get("_picture")).length) model.send({ action: "picture" });
  }
  model.on("change:_picture", check);
  model.on("msg:custom", (output) => {
    for (const [outputs, at] of outdated(model, output.metadata.mistic_picture))
      outputs.set(at, { output_type: "display_data", ...output });
  });
  check();
}

/** Where the notebook is out of reach, show `notice` while the page holds an older picture. */
export function warnOfOldPicture(model: Reader, notice: HTMLElement): void {
  const { name, edition = 0 } = model.get("_picture") ?? {};
  if (!name || cellsOf(model)) return;
  setTimeout(() => {
    const stored = document.querySelector<HTMLElement>(`.${name}-picture`);
    notice.hidden = !stored || Number(stored.dataset.edition) >= edition;
  }, SETTLING);
}
