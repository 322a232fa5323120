// A form that marks a review with a code, or says that a code does not fit it.
import { element, isReady } from "./elements.js";
import { ask } from "./server.js";

const known = document.body.appendChild(element("datalist", { id: "codes" }));

// They are only offered, so a code can be typed without them.
async function offerCodes() {
  const codes = await ask("codes").catch(() => null);
  if (codes) known.replaceChildren(...codes.map((code) => new Option(code)));
}

export function markForm(mark) {
  const code = element("input", { ariaLabel: "Mark with a code", placeholder: "A code", required: true, autocomplete: "off", autocapitalize: "none" });
  const yes = element("button", { title: "Enter" }, "Mark");
  const no = element("button", { title: "Shift+Enter" }, "Not this");
  const form = element("form", { className: "row marking" }, code, yes, no);
  code.setAttribute("list", known.id);
  code.onfocus = () => {
    code.select(); // Enter gives the last code again, and typing replaces it.
    offerCodes();
  };
  code.onkeydown = (event) => {
    if (event.key === "Escape") code.blur();
    if (event.key !== "Enter" || !event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit(no);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!isReady(event.submitter)) return;
    document.activeElement.blur(); // The keys decide again.
    mark(event.submitter === no ? "dismiss" : "confirm", code.value);
  };
  return form;
}
