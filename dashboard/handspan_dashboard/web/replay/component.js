// The replay inside the dashboard: fetched from its server, and kept up to date.
import { fill } from "../shared/dom.js";
import { empty } from "../shared/marks.js";
import { Replay } from "./replay.js";
import { RemoteSource } from "./sources/remote.js";

const POLL_MS = 1500;
const mounted = new WeakMap();

const PROBLEMS = { 404: "No such session", 503: "The store is out of reach" };

function mount(root, { session, project }) {
  const source = new RemoteSource(session, project);
  let replay = null;
  let timer = null;
  let stopped = false;

  const address = {
    read: () => new URLSearchParams(location.search),
    write(view) {
      // The reader may have followed a link since this was due.
      const isHere =
        location.pathname === "/replay" && (address.read().get("session") ?? session) === session;
      if (!isHere) return;
      const query = new URLSearchParams({ session, ...(project && { project }), ...view });
      history.replaceState(history.state, "", `?${query}`);
    },
  };

  async function refresh() {
    if (replay) {
      if (document.hidden) return;
      const [revision, isExplained] = await source.revision();
      if (revision === replay.model.revision && isExplained === replay.model.isExplained) return;
    }
    const outline = await source.outline();
    if (stopped) return;
    if (replay) replay.grow(outline);
    else replay = new Replay(root, source, outline, address);
  }

  async function poll() {
    try {
      await refresh();
      replay?.setProblem(null);
    } catch (error) {
      if (stopped) return;
      const title = PROBLEMS[error.status] ?? "This session cannot be shown";
      if (replay) replay.setProblem(`${title}. ${error.message}`);
      else fill(root, empty(title, error.message));
    }
    if (!stopped) timer = setTimeout(poll, POLL_MS);
  }

  fill(root, empty("Opening the session…", ""));
  poll();
  return {
    session,
    project,
    stop() {
      stopped = true;
      clearTimeout(timer);
      replay?.stop();
      mounted.delete(root);
    },
  };
}

export default function render({ parentElement, data }) {
  const root = parentElement.querySelector(".root");
  const earlier = mounted.get(root);
  if (earlier?.session !== data.session || earlier.project !== data.project) {
    earlier?.stop();
    mounted.set(root, mount(root, data));
  }
  return () => mounted.get(root)?.stop();
}
