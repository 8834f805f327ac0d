// A session's pieces, fetched from the dashboard when first needed.

export class RemoteSource {
  isLive = true;
  #query;
  #heads = new Map();
  #wholes = new Map();
  #pieces = new Map();

  constructor(session, project) {
    this.#query = { session, ...(project && { project }) };
  }

  url(piece, id) {
    return `/api/replay/${piece}?${new URLSearchParams({ ...this.#query, ...(id && { id }) })}`;
  }

  revision() {
    return this.#fetch("revision");
  }

  async outline() {
    const outline = await this.#fetch("outline");
    this.#pieces.clear();
    return outline;
  }

  /** `{value}` or `{error}` once a run, span or trail has arrived; until then only `{ready}`. */
  piece(kind, id) {
    const key = `${kind} ${id}`;
    const known = this.#pieces.get(key);
    if (known) {
      // A failure is reported once, and the next request tries again.
      if (known.error) this.#pieces.delete(key);
      return known;
    }
    const entry = {};
    entry.ready = this.#fetch(kind, id).then(
      (value) => {
        for (const [textId, head] of Object.entries(value.heads ?? {}))
          this.#heads.set(textId, head);
        entry.value = value;
      },
      (error) => (entry.error = error),
    );
    this.#pieces.set(key, entry);
    return entry;
  }

  /** As much of a text as is at hand. */
  known(ref) {
    return typeof ref === "string" ? ref : (this.#wholes.get(ref.id) ?? this.#heads.get(ref.id));
  }

  async whole(ref) {
    if (this.known(ref).length < ref.length)
      this.#wholes.set(ref.id, await this.#fetch("text", ref.id));
    return this.known(ref);
  }

  async #fetch(piece, id) {
    const response = await fetch(this.url(piece, id)).catch(() => {
      const message = "Handspan does not answer. Is “handspan serve” still running?";
      throw Object.assign(new Error(message), { status: 503 });
    });
    if (response.ok) return response.json();
    const body = await response.json().catch(() => ({}));
    const message = body.message ?? `Handspan answered with status ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status });
  }
}
