// The queue moves on only when the server has answered, which it does once a decision is on disk.
import { followChoices, selection } from "./choices.js";
import { byId, element, isReady, panels, rest, tell, words } from "./elements.js";
import { markForm } from "./marks.js";
import { ask, tellUnsaved } from "./server.js";
import { tab } from "./session.js";

const ACTIONS = { c: "confirm", d: "dismiss", s: "skip", u: "undo" };
const BUTTONS = Object.values(ACTIONS).map(byId);
const POLL_MILLISECONDS = 3000;
const SURPRISE_MILLISECONDS = 1500; // of rest, over a card that came unasked
const note = byId("note");
const marking = markForm((action, code) => step(action, card.key, { code, seen: card.seen }));
const [codeBox, ...markButtons] = marking.elements;
const resting = [...BUTTONS, ...markButtons];

let card = null;
let steps = 0;
let waiting = false;
let unsaved = false;
let outage = null; // what was said of the last poll that failed

const questionOf = (one) => one?.key.replace(/-\d+$/, "");

function request(action, key, mark) {
  const text = ["confirm", "dismiss"].includes(action) ? note.value : "";
  const { moderator, page } = tab;
  return ask("step", { body: { moderator, page, action, key, mark, note: text, selection: selection() } });
}

function draw(next) {
  if (questionOf(next) !== questionOf(card)) {
    note.value = "";
    scrollTo(0, 0);
  }
  card = next;
  byId("question").textContent = card?.question ?? "";
  byId("reason").textContent = card?.reason ?? "";
  byId("review").replaceChildren(...(card ? [panels(card.review)] : []));
  byId("others").replaceChildren(...(card?.others ?? []).map((other) => panels(other, "The other review")));
  byId("marks").replaceChildren(...(card?.marks ?? []).map((mark) => words("span", mark)));
}

function show(screen) {
  const { decided, total, company } = screen;
  if (JSON.stringify(screen.card) !== JSON.stringify(card)) draw(screen.card);
  byId("card").hidden = note.disabled = !card;
  byId("done").hidden = Boolean(card);
  byId("learn").hidden = !decided;
  Object.assign(byId("bar"), { max: total || 1, value: decided });
  byId("count").textContent = `${decided.toLocaleString("en")} of ${total.toLocaleString("en")} decided`;
  const names = company.map((name) => (name === tab.moderator ? "you, in another tab" : name));
  byId("company").hidden = !names.length;
  byId("company").textContent = `Also looking at this card: ${names.join("; ")}. The first to decide it counts.`;
  for (const button of BUTTONS) button.disabled = !(button.id === "undo" ? tab.undo.length : card);
  followChoices(screen.choices);
}

function report({ notice, warning, about }) {
  const link = about && element("button", { className: "link", value: about, name: "review" }, "See its history");
  tell(notice, warning, link && " ", link);
}

async function step(action, key, mark) {
  if (waiting) return;
  waiting = byId("queue").ariaBusy = true;
  unsaved = false;
  steps += 1;
  const asked = JSON.stringify(selection());
  const slow = setTimeout(() => tell("Waiting for the server…"), 1000);
  try {
    const screen = await request(action, key, mark);
    if (action === "undo") tab.undo.pop();
    if (screen.undo) tab.undo.push(screen.undo);
    if (!mark || screen.card?.key !== key) rest(resting);
    show(screen);
    report(screen);
  } catch (error) {
    unsaved = action !== "show" && action !== "skip";
    if (unsaved) tellUnsaved(error);
    else tell((outage = error.message), true);
  }
  clearTimeout(slow);
  waiting = byId("queue").ariaBusy = false;
  if (asked !== JSON.stringify(selection())) step("show");
}

export const resume = () => step("show", card?.key);

function press(button) {
  if (isReady(button)) step(button.id, button.id === "undo" ? tab.undo.at(-1) : card.key);
}

// It keeps the card this tab's, and brings new flags and what others have done.
async function poll() {
  const before = steps;
  const isCurrent = () => steps === before && !waiting && !byId("queue").hidden;
  try {
    const screen = isCurrent() && (await request("show", card?.key));
    if (screen && isCurrent()) {
      if (screen.card?.key !== card?.key) rest(resting, SURPRISE_MILLISECONDS);
      show(screen);
      if (screen.warning || byId("notice").textContent === outage) report(screen);
    }
  } catch (error) {
    // That a decision was not saved matters more.
    if (isCurrent() && !unsaved) tell((outage = error.message), true);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

// Where a layout has no Latin letters, a key is known by its place.
function letterOf({ key, code }) {
  return (/^([ -~]|\p{Script=Latin}|Dead)$/u.test(key) ? key : code.replace("Key", "")).toLowerCase();
}

addEventListener("keydown", (event) => {
  if (event.repeat || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === note && ["Enter", "Escape"].includes(event.key)) return note.blur();
  if (byId("queue").hidden || event.target.matches("select, input:not([type=checkbox])")) return;
  const letter = letterOf(event);
  if (Object.hasOwn(ACTIONS, letter)) press(byId(ACTIONS[letter]));
  if (letter === "n" || letter === "m") {
    event.preventDefault();
    (letter === "n" ? note : codeBox).focus();
  }
});

byId("marking").append(marking);
markButtons[0].append(" ", element("kbd", {}, "M"));
codeBox.ariaKeyShortcuts = "m";
for (const button of BUTTONS) button.onclick = () => press(button);
byId("selection").addEventListener("change", () => step("show"));
byId("blind").checked = sessionStorage.blind === "true";
byId("blind").onchange = (event) => (sessionStorage.blind = event.target.checked);
setTimeout(poll, POLL_MILLISECONDS);
