// The page moves on only when the server has answered, which it does once a decision is on disk.
const byId = (id) => document.getElementById(id);
const ACTIONS = { c: "confirm", d: "dismiss", s: "skip", u: "undo" };
const form = byId("selection");

// Each tab is a moderator, and stays the same one when it is reloaded.
sessionStorage.moderator ??= crypto.randomUUID();
let screen = { card: null, undo: null };
let waiting = false;

// Strings become text nodes, so nothing in a review is ever markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function photos(addresses) {
  const figures = addresses.map((address, place) => {
    const image = element("img", { src: address, alt: `Photo ${place + 1}` });
    const link = element("a", { href: address, target: "_blank" }, image);
    image.onerror = async () => {
      const { detail } = await fetch(address).then((answer) => answer.json()).catch(() => ({}));
      link.replaceWith(element("span", { className: "unread" }, detail ?? "The photo can't be shown."));
    };
    return element("figure", {}, link, addresses.length > 1 && element("figcaption", {}, `${place + 1}`));
  });
  return element("div", { className: "photos" }, ...figures);
}

function panels(review, heading) {
  const words = (tag, text, className = "") => text && element(tag, { className, dir: "auto" }, text);
  const article = element(
    "article",
    { className: "panel" },
    words("h2", heading),
    element("p", { className: "facts" }, ...review.facts.map((fact) => words("span", fact))),
    words("p", review.rating && `Rating: ${review.rating}`, "rating"),
    words("h3", review.title),
    words("p", review.text, "text"),
    photos(review.photos),
  );
  const names = [words("h3", review.item_title), words("p", review.item_category, "note"), words("p", review.item, "note")];
  const listed = names.some(Boolean) || review.item_photos.length > 0;
  const about = element("div", {}, words("h2", "Listing"), ...names);
  const aside = element("aside", { className: "panel" }, about, photos(review.item_photos));
  return element("div", { className: "pair" }, article, listed && aside);
}

function show() {
  const { card, decided, total, undo } = screen;
  byId("card").hidden = !card;
  byId("done").hidden = Boolean(card);
  Object.assign(byId("bar"), { max: total || 1, value: decided });
  byId("count").textContent = `${decided.toLocaleString("en")} of ${total.toLocaleString("en")} decided`;
  for (const action of Object.values(ACTIONS)) byId(action).disabled = !(action === "undo" ? undo : card);
  if (card) {
    byId("question").textContent = card.question;
    byId("reason").textContent = card.reason;
    byId("review").replaceChildren(panels(card.review));
    byId("others").replaceChildren(...card.others.map((other) => panels(other, "The other review")));
  }
  scrollTo(0, 0);
}

function tell(message, failed = false) {
  Object.assign(byId("notice"), { textContent: message, className: failed ? "error" : "" });
}

function selection() {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
}

async function step(action) {
  // A key pressed before the next card is there would decide a review that nobody has seen.
  if (waiting || (action !== "show" && byId(action).disabled)) return;
  waiting = true;
  const asked = selection();
  const key = action === "undo" ? screen.undo : screen.card?.key;
  const failure = action === "show" ? "" : "Not saved. ";
  try {
    const answer = await fetch("step", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ moderator: sessionStorage.moderator, action, key, selection: asked }),
    });
    if (answer.ok) {
      screen = await answer.json();
      show();
      tell(screen.notice);
    } else {
      const { detail } = answer.status === 409 ? await answer.json() : {};
      tell(failure + (detail ?? `The server answered ${answer.status}.`), true);
    }
  } catch {
    tell(`${failure}The server does not answer. Start mmreview moderate again, then try once more.`, true);
  }
  waiting = false;
  if (JSON.stringify(asked) !== JSON.stringify(selection())) step("show");
}

for (const action of Object.values(ACTIONS)) {
  byId(action).onclick = (event) => {
    if (event.pointerType !== "mouse" || event.detail < 2) step(action); // A double click is one decision.
  };
}

addEventListener("keydown", (event) => {
  const action = ACTIONS[event.key.toLowerCase()];
  if (!action || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!event.target.matches("select")) step(action);
});

form.onchange = (event) => {
  event.target.blur(); // The keys decide again.
  history.replaceState(null, "", `#${new URLSearchParams(selection())}`);
  step("show");
};

byId("blind").checked = sessionStorage.blind === "true";
byId("blind").onchange = (event) => (sessionStorage.blind = event.target.checked);
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  const select = form.querySelector(`select[name="${CSS.escape(name)}"]`);
  if (select && [...select.options].some((option) => option.value === value)) select.value = value;
}
step("show");
