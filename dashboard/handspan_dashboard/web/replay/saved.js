// The replay as a saved file: all of it is in the page, and its place is kept after the #.
import { Replay } from "./replay.js";
import { SavedSource } from "./sources/saved.js";

const pieces = JSON.parse(document.getElementById("replay").textContent);

const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  write: (view) => history.replaceState(null, "", `#${new URLSearchParams(view)}`),
};

new Replay(document.querySelector(".root"), new SavedSource(pieces), pieces.outline, address);
