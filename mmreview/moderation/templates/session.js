// Who works in this tab, and which of its decisions it can take back.
// A tab's state is in its storage only while it is being reloaded, so a duplicate starts afresh.
function recall() {
  const kept = JSON.parse(sessionStorage.tab ?? "null");
  sessionStorage.removeItem("tab");
  return kept;
}

export const tab = recall() ?? { page: crypto.getRandomValues(new Uint32Array(3)).join(), undo: [] };
if (tab.moderator !== localStorage.moderator) Object.assign(tab, { moderator: localStorage.moderator, undo: [] });

export function rename(name) {
  if (name !== tab.moderator) Object.assign(tab, { moderator: name, undo: [] });
  localStorage.moderator = name;
}

addEventListener("pagehide", () => (sessionStorage.tab = JSON.stringify(tab)));
addEventListener("pageshow", recall);
