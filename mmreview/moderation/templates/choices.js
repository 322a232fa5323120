// The filters and the order, which are kept in the address and follow the queue.
import { byId } from "./elements.js";
import { ask } from "./server.js";

const form = byId("selection");
let edition;

export const selection = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

// What was chosen stays so, also while the queue has nothing of it.
function choose(chosen) {
  for (const select of form.querySelectorAll("select")) {
    const value = chosen[select.name];
    if (!value) continue;
    if (![...select.options].some((option) => option.value === value)) {
      if (select.name === "order") continue;
      select.add(new Option(value));
      select.parentElement.hidden = false;
    }
    select.value = value;
  }
}

export async function followChoices(latest) {
  const isInUse = () => form.contains(document.activeElement);
  if (latest === edition || isInUse()) return;
  const html = await ask("choices", { read: (answer) => answer.text() }).catch(() => null);
  if (!html || isInUse()) return;
  const chosen = selection();
  form.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.children);
  choose(chosen);
  edition = latest;
}

form.addEventListener("change", (event) => {
  event.target.blur(); // The keys decide again.
  history.replaceState(null, "", `#${new URLSearchParams(selection())}`);
});
choose(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
