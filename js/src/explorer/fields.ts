import { h } from "../shared/dom";

/** A box for a number, which reports null when emptied. */
export function numberBox(label: string, commit: (value: number | null) => void) {
  let editing = false;
  const input = h("input", {
    type: "number",
    step: "any",
    "aria-label": label,
    oninput: () => (editing = true),
    onblur: () => (editing = false),
    onchange() {
      editing = false;
      if (!input.validity.badInput) commit(input.value === "" ? null : input.valueAsNumber);
    },
  });
  function show(value: number | null | undefined, placeholder = ""): void {
    input.placeholder = placeholder;
    if (!editing) input.value = value == null ? "" : String(value);
  }
  return { input, show };
}
