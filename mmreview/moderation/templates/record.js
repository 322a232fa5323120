// The record: the latest decisions, and any review with its history, where a decision can be corrected.
import { byId, element, isReady, panels, rest, tell, words } from "./elements.js";
import { markForm } from "./marks.js";
import { ask, tellUnsaved } from "./server.js";
import { tab } from "./session.js";

const DID = { confirm: "Confirmed", dismiss: "Dismissed", undo: "Taken back" };
const MARKED = { ...DID, confirm: "Marked", dismiss: "Not this code" };
const found = byId("found");
let lookups = 0;
let waiting = false;

const facts = (...parts) => element("p", { className: "facts" }, ...parts.map((part) => words("span", part)));
const scoreOf = ({ score }) => score !== null && `score ${score.toFixed(2)}`;

function headline({ decision, mark, moderator, typed, corrects, time }) {
  const who = `${typed ? "in" : "by"} \u2068${moderator}\u2069${corrects ? ", as a correction" : ""}`;
  const when = element("time", { className: "note" }, time.replace("T", " ").replace("Z", " UTC"));
  const badge = element("b", { className: `badge ${decision}` }, (mark ? MARKED : DID)[decision]);
  return element("p", {}, badge, ` ${who} `, when);
}

function entryItem(entry) {
  const grounds = entry.decision !== "undo" && words("p", entry.reason, "note");
  const about = facts(entry.flag ?? "no flag", scoreOf(entry), entry.models_version);
  return element("li", {}, headline(entry), words("blockquote", entry.note), grounds, about);
}

async function correct(step, reload) {
  if (waiting) return;
  waiting = true;
  tell("Saving…");
  try {
    const { notice, warning } = await ask("correct", { body: { moderator: tab.moderator, ...step } });
    await reload();
    tell(notice, warning);
  } catch (error) {
    tellUnsaved(error);
  }
  waiting = false;
}

function matterPanel(matter, reload) {
  const { standing } = matter;
  const { maxLength } = byId("note");
  const note = element("input", { maxLength, placeholder: "Note (optional)", ariaLabel: "Note", dir: "auto" });

  function button(action, label, key) {
    const onclick = ({ target }) => isReady(target) && correct({ action, key, note: note.value }, reload);
    return element("button", { className: action, onclick }, label);
  }

  const buttons = [
    button("confirm", "Confirm", matter.key),
    button("dismiss", "Dismiss", matter.key),
    matter.undo && standing.moderator === tab.moderator && button("undo", "Undo", matter.undo),
  ];
  rest(buttons.filter(Boolean));
  const others = matter.others.map((other) => panels(other, "The other review"));
  return element(
    "section",
    { className: "panel matter" },
    words("h3", matter.question),
    words("p", matter.reason),
    facts(matter.flag, scoreOf(matter)),
    others.length && element("details", {}, element("summary", {}, "The other reviews"), ...others),
    standing ? headline(standing) : element("p", {}, element("b", { className: "badge undo" }, "Not decided")),
    element("div", { className: "row" }, note, ...buttons),
  );
}

function dossierSection({ review, current, matters, history }, reload) {
  const entries = element("ol", { className: "history" }, ...history.map(entryItem));
  return element(
    "section",
    { className: "dossier" },
    panels(review, !current && "Not the current version of this review"),
    ...matters.map((matter) => matterPanel(matter, reload)),
    markForm((action, code) => correct({ action, key: matters[0].key, mark: { code, seen: history.length } }, reload)),
    history.length && element("section", { className: "panel" }, words("h2", "History"), entries),
  );
}

function logItem({ review, facts: names, words: start, entry }) {
  const link = element("button", { className: "link", name: "review", value: review }, names.join(" ") || "Review");
  const about = element("p", {}, link, " ", words("span", entry.flag, "note"));
  return element("li", {}, headline(entry), about, words("p", start, "note"), words("blockquote", entry.note));
}

// Of several lookups that are under way, the last is shown.
async function load(address, draw) {
  const own = ++lookups;
  try {
    const answer = await ask(address);
    if (own !== lookups) return;
    found.replaceChildren(...draw(answer).filter(Boolean));
    tell("");
  } catch (error) {
    if (own === lookups) tell(error.message, true);
  }
}

export function showReviews(address) {
  const draw = (dossiers) => dossiers.map((one) => dossierSection(one, () => showReviews(address)));
  return load(address, (dossiers) => (dossiers.length ? draw(dossiers) : [words("p", "The store has no such review.", "panel")]));
}

export function showLatest(before) {
  return load(before ? `decisions?before=${before}` : "decisions", ({ lines, older }) => {
    const list = lines.length ? element("ol", { className: "history" }, ...lines.map(logItem)) : words("p", "None yet.");
    const onclick = () => showLatest(older).then(() => scrollTo(0, 0));
    return [
      element("section", { className: "panel" }, words("h2", before ? "Older decisions" : "Latest decisions"), list),
      older && element("button", { onclick }, "Older"),
    ];
  });
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  const id = byId("id").value.trim();
  if (id) showReviews(`reviews?${new URLSearchParams({ id })}`);
  else showLatest();
};
