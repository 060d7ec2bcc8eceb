// Runs widgets in a saved page, with no kernel. reporting/embedding.py writes what it reads.
import type { Model } from "../shared/widget";

type State = Record<string, unknown>;

function localModel(state: State): Model<State> {
  const changes = new EventTarget();
  return {
    get: (name) => state[name],
    set(name, value) {
      state[name] = value;
      changes.dispatchEvent(new Event(`change:${name}`));
    },
    on: (event, callback) => changes.addEventListener(event, callback),
    off: (event, callback) => changes.removeEventListener(event, callback),
    save_changes() {},
    send() {},
  };
}

function withBuffers(_: string, value: { __base64__?: string } | null): unknown {
  if (typeof value?.__base64__ !== "string") return value;
  const text = atob(value.__base64__);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new DataView(bytes.buffer);
}

const views: { el: Element; model: Model<State> }[] = [];
for (const el of document.querySelectorAll("[data-mistic-view]")) {
  const { script, style, state } = JSON.parse(el.querySelector("script")!.text, withBuffers);
  document.head.appendChild(document.createElement("style")).textContent = style;
  const widget = await import(`data:text/javascript,${encodeURIComponent(script)}`);
  const model = localModel(state);
  el.replaceChildren();
  widget.default.render({ model, el });
  views.push({ el, model });
}

// Views that name the same group show the same row.
for (const { el, model } of views) {
  const group = el.getAttribute("data-mistic-view");
  const linked = views.filter(
    (view) => group && view.el.getAttribute("data-mistic-view") === group,
  );
  model.on("change:selected_sample", () => {
    const row = model.get("selected_sample");
    for (const { model: other } of linked)
      if (row !== null && other.get("selected_sample") !== row) other.set("selected_sample", row);
  });
}
