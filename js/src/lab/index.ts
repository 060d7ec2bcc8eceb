import { button, fill, h, keepingFocus } from "../shared/dom";
import { defineWidget, type View } from "../shared/widget";
import { holdStill } from "./anchor";
import { type Overview, overview } from "./overview";

interface Scene {
  title: string;
  summary: string;
  fitted: boolean;
  code: string;
  notice: string;
  overview: Overview | null;
  /** What screening found in the table that the model is, or would be, fitted on. */
  table: { summary: string; findings: { level: string; message: string }[] } | null;
  /** The shared selection, by trait. */
  chips: Record<string, string>;
}

export interface State {
  scene: Scene;
}

export default defineWidget<State>("lab", (view) => {
  const title = h("span", { class: "mistic-title" });
  const summary = h("span", { class: "mistic-note" });
  const selection = h("div", { class: "selection", role: "status", tabindex: -1 });
  const code = h("pre", { tabindex: 0, "aria-label": "Code" });
  const outcome = h("span", { class: "mistic-note", role: "status" });
  const copy = button("Copy as code", async () => {
    listing.hidden = false;
    try {
      await navigator.clipboard.writeText(view.get("scene").code);
      outcome.textContent = "Copied.";
    } catch {
      // Pages that are not served securely have no clipboard.
      getSelection()?.selectAllChildren(code);
      outcome.textContent = "Press Ctrl+C or ⌘C to copy.";
    }
  });
  const hide = button("Hide", () => {
    listing.hidden = true;
    copy.focus();
  });
  const listing = h(
    "div",
    { class: "mistic-card listing", hidden: true },
    code,
    h("div", {}, outcome, hide),
  );
  const [verdict, findings] = [h("summary"), h("ul")];
  const table = h("details", {}, verdict, findings);
  const notice = h("div", { class: "mistic-warning", role: "status" });
  const lead = overview(view as View<unknown>);
  view.root.append(
    h("div", { class: "mistic-toolbar" }, title, summary, copy),
    listing,
    table,
    notice,
    lead.element,
    selection,
  );

  holdStill(view.root, view.signal);

  view.watch(["scene"], () => {
    const scene = view.get("scene");
    title.textContent = scene.title;
    summary.textContent = scene.summary;
    if (code.textContent !== scene.code) {
      code.textContent = scene.code;
      outcome.textContent = "Changed since it was copied.";
    }
    notice.textContent = scene.notice;
    notice.hidden = !scene.notice;
    lead.update(scene.overview);
    const found = scene.table?.findings ?? [];
    const count = (level: string) => found.filter((each) => each.level === level).length;
    table.hidden = !scene.table;
    table.inert = !found.length;
    table.open ||= count("error") > 0;
    fill(
      verdict,
      `Training table: ${scene.table?.summary} `,
      ...["error", "warning", "note"]
        .filter(count)
        .map((level) =>
          h(
            "span",
            { class: `level ${level}` },
            `${count(level)} ${level}${count(level) > 1 ? "s" : ""}`,
          ),
        ),
    );
    fill(
      findings,
      ...found.map(({ level, message }) =>
        h("li", {}, h("span", { class: `level ${level}` }, level), message),
      ),
    );
    const chips = Object.entries(scene.chips).map(([name, text]) =>
      h(
        "span",
        { class: "chip" },
        h("span", { class: "mistic-clip", title: text }, text),
        button("×", () => view.send("clear", { name }), { "aria-label": `Clear ${text}` }),
      ),
    );
    const hint = scene.fitted
      ? "Click a heading below to open its view. A row or feature that you click in one is chosen in all."
      : "The other views appear once the model has run.";
    keepingFocus(
      selection,
      () => selection,
      () => fill(selection, ...chips, !chips.length && h("span", { class: "mistic-note" }, hint)),
    );
    view.drawn();
  });
});
